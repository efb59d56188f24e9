# Finds CUDA in a toolkit, in Debian's packages or in NVIDIA's wheels; CMake's own modules do not
# know the wheels' layout. The library needs only cuda.h. nvcc is for the .cu example, the
# tests and the benchmark.
set(have_cuda OFF)

# Each nvcc refuses host compilers that are newer than it knows.
function(check_nvcc works nvcc)
  execute_process(COMMAND ${nvcc} -E -x cu /dev/null RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${works} FALSE PARENT_SCOPE)
  endif()
endfunction()

if(ONEFOLD_CUDA)
  set(roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda)
  if(NOT SKBUILD) # whose build folder lies among other users' temporary files
    set(wheels ${CMAKE_BINARY_DIR}/../cuda/nvidia)
    list(APPEND roots ${wheels}/cu13 ${wheels}/cuda_runtime ${wheels}/cuda_nvrtc)
  endif()
  find_program(ONEFOLD_NVCC nvcc HINTS ${roots} PATH_SUFFIXES bin VALIDATOR check_nvcc)
  if(ONEFOLD_NVCC)
    get_filename_component(nvcc_toolkit ${ONEFOLD_NVCC}/../.. ABSOLUTE)
    list(APPEND roots ${nvcc_toolkit})
  endif()
  find_path(ONEFOLD_CUDA_INCLUDE cuda.h HINTS ${roots}
            PATH_SUFFIXES include nvidia/cuda_runtime/include) # the second is for pip's builds
  if(ONEFOLD_CUDA_INCLUDE)
    file(STRINGS ${ONEFOLD_CUDA_INCLUDE}/cuda.h cuda_version REGEX "define CUDA_VERSION [0-9]+")
    string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
    if(cuda_version GREATER_EQUAL 12000)
      set(have_cuda ON)
    endif()
  endif()
  # Where the library looks last for NVRTC.
  find_path(ONEFOLD_NVRTC_INCLUDE nvrtc.h HINTS ${roots} PATH_SUFFIXES include)
  set(nvrtc_toolkit /usr/local/cuda)
  if(ONEFOLD_NVRTC_INCLUDE)
    get_filename_component(nvrtc_toolkit ${ONEFOLD_NVRTC_INCLUDE} DIRECTORY)
  endif()
endif()
if(have_cuda)
  message(STATUS "onefold: building for GPUs and the CPU, with ${ONEFOLD_CUDA_INCLUDE}/cuda.h")
else()
  message(STATUS "onefold: building for the CPU alone, without the headers of CUDA 12 or later")
  set(ONEFOLD_NVCC "")
endif()

# add_cuda_program(name SOURCES file... [PARTS static_library...] [FLAGS flag...] [LIBRARIES flag...])
# C++20 is the newest that CUDA 13.0 has.
function(add_cuda_program name)
  cmake_parse_arguments(program "" "" "SOURCES;PARTS;FLAGS;LIBRARIES" ${ARGN})
  if(EXISTS /dev/nvidiactl AND NOT program_FLAGS MATCHES -arch)
    list(APPEND program_FLAGS -arch=native) # a driver cannot compile a newer nvcc's PTX
  endif()
  set(flags -std=c++20 -O3 -I${PROJECT_SOURCE_DIR}/include -Xcompiler=-Wall,-Wextra ${program_FLAGS})
  if(ONEFOLD_WERROR)
    list(APPEND flags -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/include/* ${CMAKE_CURRENT_SOURCE_DIR}/*.h
       ${CMAKE_CURRENT_SOURCE_DIR}/*.cuh)
  foreach(source ${program_SOURCES})
    get_filename_component(stem ${source} NAME_WE)
    list(APPEND objects ${name}.${stem}.o)
    add_custom_command(OUTPUT ${name}.${stem}.o DEPENDS ${source} ${headers} VERBATIM
      COMMAND ${ONEFOLD_NVCC} ${flags} -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.${stem}.o)
  endforeach()
  list(TRANSFORM program_PARTS REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE parts)
  add_custom_command(OUTPUT ${name} DEPENDS ${objects} ${program_PARTS} onefold_static VERBATIM
    COMMAND ${ONEFOLD_NVCC} ${program_FLAGS} ${objects} ${parts} $<TARGET_FILE:onefold_static>
            -L${nvcc_toolkit}/lib ${program_LIBRARIES} -o ${name})
  add_custom_target(${name}_program ALL DEPENDS ${name})
endfunction()
