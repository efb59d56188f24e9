# The library must be built by Clang with -fsanitize=fuzzer-no-link, as the Makefile does.
set(ONEFOLD_FUZZ_SECONDS 60 CACHE STRING "How long the target fuzz runs each fuzzer")
add_custom_target(fuzz)

# add_fuzzer(name seeds_folder SOURCES file... OPTIONS option...)
function(add_fuzzer name folder)
  cmake_parse_arguments(fuzzer "" "" "SOURCES;OPTIONS" ${ARGN})
  add_executable(fuzz_${name} ${fuzzer_SOURCES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set(here ${CMAKE_CURRENT_SOURCE_DIR})
  set(command fuzz_${name} -dict=${here}/${name}.dict -max_len=600 -timeout=20 ${fuzzer_OPTIONS})

  # So that runs are alike, the test keeps no corpus and learns no addresses from comparisons.
  file(GLOB seeds CONFIGURE_DEPENDS ${folder}/*)
  list(JOIN seeds , seeds)
  add_test(NAME fuzz_${name}.cpu
    COMMAND ${command} -seed_inputs=${seeds} -seed=1 -runs=10000 -use_cmp=0 -verbosity=0)
  set_tests_properties(fuzz_${name}.cpu PROPERTIES LABELS cpu)

  add_custom_target(run_fuzz_${name} USES_TERMINAL VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${name}
    COMMAND ${command} -max_total_time=${ONEFOLD_FUZZ_SECONDS} ${name} ${here}/${folder})
  add_dependencies(fuzz run_fuzz_${name})
endfunction()

add_fuzzer(formulas seeds SOURCES formulas.c arrays.c mutator.c)
target_link_libraries(fuzz_formulas PRIVATE onefold::onefold m)
add_fuzzer(readers files SOURCES readers.c OPTIONS -close_fd_mask=2)
target_link_libraries(fuzz_readers PRIVATE onefold_command_parts)
