# Builds the CPU's kernels once for each instruction set, and lists the targets in `kernel_sets`.
file(GLOB kernel_sources CONFIGURE_DEPENDS src/cpu/kernels/*.c)

# add_kernel_set(name option...)
function(add_kernel_set name)
  if(ONEFOLD_ONLY_ISA AND NOT name IN_LIST ONEFOLD_ONLY_ISA)
    return()
  endif()
  set_property(SOURCE src/cpu/dispatch.c APPEND PROPERTY COMPILE_DEFINITIONS HAS_${name})
  add_library(onefold_${name} OBJECT ${kernel_sources})
  target_compile_definitions(onefold_${name} PRIVATE INSTRUCTION_SET=${name})
  target_compile_options(onefold_${name} PRIVATE ${ARGN})
  set(kernel_sets ${kernel_sets} onefold_${name} PARENT_SCOPE)
endfunction()

add_kernel_set(portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_kernel_set(avx2 -march=x86-64-v3)
  add_kernel_set(avx512 -march=x86-64-v4 -mprefer-vector-width=512
                 $<$<C_COMPILER_ID:GNU>:--param=vect-partial-vector-usage=1>)
endif()
set_source_files_properties(src/cpu/kernels/sums.c PROPERTIES COMPILE_OPTIONS -frounding-math)
# These two passes of GCC turn selections into branches, in loops that then do not vectorise.
set_source_files_properties(src/cpu/kernels/conversions.c src/cpu/kernels/totals.c PROPERTIES
  COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fno-tree-pre;-fno-thread-jumps>")
