# All but main.c is a library, which the fuzzer links too.
file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main[.]c$")
add_library(onefold_command_parts STATIC ${sources})
target_include_directories(onefold_command_parts INTERFACE .)
target_compile_definitions(onefold_command_parts PUBLIC _GNU_SOURCE)
# Loading two fields as one vector stalls where they were just stored apart, as a cell's are.
target_compile_options(onefold_command_parts PRIVATE -fno-fast-math -fno-tree-slp-vectorize)
target_link_libraries(onefold_command_parts PUBLIC onefold_static)

add_executable(onefold_command main.c)
target_link_libraries(onefold_command PRIVATE onefold_command_parts)
set_target_properties(onefold_command PROPERTIES
  OUTPUT_NAME onefold RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
