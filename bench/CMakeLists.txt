if(NOT ONEFOLD_NVCC)
  message(FATAL_ERROR "The benchmark needs the CUDA toolkit, with nvcc and cuBLAS.")
endif()
set(ONEFOLD_CCCL "" CACHE PATH "The headers of CCCL 3.1 or later, if the toolkit's are older")
set(ONEFOLD_BENCH_ARCH native CACHE STRING "nvcc's -arch for the peers")
set(flags -arch=${ONEFOLD_BENCH_ARCH})
if(ONEFOLD_CCCL)
  list(APPEND flags -I${ONEFOLD_CCCL})
endif()
find_library(CUBLAS_LIBRARY NAMES cublas libcublas.so.13 libcublas.so.12 HINTS ${nvcc_toolkit}
             PATH_SUFFIXES lib64 lib REQUIRED)
get_filename_component(cublas_folder ${CUBLAS_LIBRARY} DIRECTORY)
add_cuda_program(bench SOURCES bench.c measure.c peers.cu FLAGS ${flags}
                 LIBRARIES -Xlinker=${CUBLAS_LIBRARY},-rpath,${cublas_folder})
