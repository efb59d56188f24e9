"""Shows the library where NVIDIA's wheels keep NVRTC, which it loads only once a GPU needs it."""

from importlib.machinery import PathFinder

from onefold import _native

FOLDERS = ("cu13/lib", "cuda_nvrtc/lib")  # for CUDA 13 and 12
MOST_PLACES = 4


def add_wheels() -> None:
    package = PathFinder.find_spec("nvidia")
    places = package.submodule_search_locations if package else None
    for place in list(places or ())[:MOST_PLACES]:
        for folder in FOLDERS:
            _native.add_nvrtc_folder(f"{place}/{folder}")
