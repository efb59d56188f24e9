cmake_minimum_required(VERSION 4.4)
file(STRINGS include/onefold.h version REGEX "define OF_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(onefold VERSION ${version} LANGUAGES C
        DESCRIPTION "Correctly rounded array arithmetic on NVIDIA GPUs and CPUs")

option(ONEFOLD_CUDA "Build the CUDA back end if CUDA's headers are found" ON)
option(ONEFOLD_PYTHON "Build the Python package in the build folder; pip installs it" OFF)
option(ONEFOLD_EXAMPLES "Build the examples" OFF)
option(ONEFOLD_TESTS "Build the tests; they need cmocka, MPFR and pytest" OFF)
option(ONEFOLD_BENCH "Build the benchmark; it needs nvcc, cuBLAS and CCCL 3.1" OFF)
option(ONEFOLD_FUZZ "Build the fuzz targets with the tests; it needs Clang" OFF)
set(ONEFOLD_ONLY_ISA "" CACHE STRING "Some of portable;avx2;avx512: build sooner, for those alone")
option(ONEFOLD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "onefold needs GCC ${oldest_GNU} or Clang ${oldest_Clang}; name one in CC.")
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${ONEFOLD_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/Cuda.cmake)

# of_explain shows kernels even without CUDA, so their text and shapes are in every build.
include(cmake/Embed.cmake)
file(GLOB sources CONFIGURE_DEPENDS src/core/*.c src/formula/*.c src/plan/*.c src/cpu/*.c src/run/*.c
     src/total/*.c)
add_library(onefold_objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/embedded.c
            src/cuda/shape.c src/cuda/shape_ordered.c src/cuda/shape_stages.c src/cuda/source.c)
include(cmake/Kernels.cmake)
foreach(part onefold_objects ${kernel_sets})
  target_include_directories(${part} PUBLIC include src)
  target_compile_definitions(${part} PUBLIC _GNU_SOURCE)
  # These come after the user's flags, which must not be able to change a result.
  target_compile_options(${part} BEFORE PRIVATE
    -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math
    -fno-strict-aliasing -fno-lto)
  set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  list(APPEND library_objects $<TARGET_OBJECTS:${part}>)
endforeach()
set(system_libraries m pthread dl)
target_link_libraries(onefold_objects PUBLIC ${system_libraries})

if(have_cuda)
  target_sources(onefold_objects PRIVATE
    src/cuda/attachment.c src/cuda/compiler.c src/cuda/conveyor.c src/cuda/describe.c src/cuda/disk_cache.c
    src/cuda/driver.c src/cuda/kernel_cache.c src/cuda/launch.c src/cuda/locate.c src/cuda/memory.c
    src/cuda/phases.c)
  target_include_directories(onefold_objects SYSTEM PUBLIC ${ONEFOLD_CUDA_INCLUDE})
  target_compile_definitions(onefold_objects PRIVATE BUILD_TOOLKIT="${nvrtc_toolkit}")
else()
  target_sources(onefold_objects PRIVATE src/cuda/absent.c)
endif()

# Worker threads and thread destructors outlive any dlclose.
add_library(onefold SHARED ${library_objects})
target_link_libraries(onefold PRIVATE ${system_libraries})
target_link_options(onefold PRIVATE LINKER:-z,nodelete)
set_target_properties(onefold PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# One object with the internal names made local, so that they cannot clash with a program's.
add_custom_command(OUTPUT onefold.o
  COMMAND ${CMAKE_LINKER} -r -o onefold.o ${library_objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden onefold.o
  DEPENDS onefold_objects ${kernel_sets} ${library_objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(onefold_static STATIC onefold.o)
target_link_libraries(onefold_static INTERFACE ${system_libraries})
set_target_properties(onefold_static PROPERTIES OUTPUT_NAME onefold LINKER_LANGUAGE C)

foreach(library onefold onefold_static)
  add_library(onefold::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(SKBUILD OR ONEFOLD_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  add_subdirectory(cli)
  include(cmake/Install.cmake)
endif()

if(ONEFOLD_EXAMPLES OR ONEFOLD_TESTS)
  add_subdirectory(examples)
endif()
if(ONEFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NOT SKBUILD)
  add_executable(bench_blas EXCLUDE_FROM_ALL bench/blas.c bench/measure.c)
  target_compile_definitions(bench_blas PRIVATE _GNU_SOURCE)
  target_link_libraries(bench_blas PRIVATE onefold_static)
endif()
if(ONEFOLD_BENCH)
  add_subdirectory(bench)
endif()
