# The library must be built by Clang with -fsanitize=fuzzer-no-link, as the Makefile does.
add_executable(fuzz_formulas formulas.c arrays.c mutator.c)
target_link_libraries(fuzz_formulas PRIVATE onefold::onefold m)
target_link_options(fuzz_formulas PRIVATE -fsanitize=fuzzer)

set(options -dict=${CMAKE_CURRENT_SOURCE_DIR}/formulas.dict -max_len=600 -timeout=20)

# So that runs are alike, the test keeps no corpus and learns no addresses from comparisons.
file(GLOB seeds CONFIGURE_DEPENDS seeds/*)
list(JOIN seeds , seeds)
add_test(NAME fuzz.cpu
  COMMAND fuzz_formulas ${options} -seed_inputs=${seeds} -seed=1 -runs=10000
          -use_cmp=0 -verbosity=0)
set_tests_properties(fuzz.cpu PROPERTIES LABELS cpu)

set(ONEFOLD_FUZZ_SECONDS 60 CACHE STRING "How long the target fuzz runs")
add_custom_target(fuzz USES_TERMINAL VERBATIM
  COMMAND ${CMAKE_COMMAND} -E make_directory corpus
  COMMAND fuzz_formulas ${options} -max_total_time=${ONEFOLD_FUZZ_SECONDS}
          corpus ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
