# Writes embedded.c, which holds the kernels' files under the names by which they include each other.
block()
  file(GLOB paths CONFIGURE_DEPENDS include/onefold/type.h src/math/*.h src/cuda/kernels/*)
  foreach(path ${paths})
    cmake_path(RELATIVE_PATH path OUTPUT_VARIABLE name)
    string(REGEX REPLACE "^(src|include)/(.*)" "\\2" name ${name})
    string(APPEND names "    \"${name}\",\n")
    string(APPEND texts "    (const char[]){\n#embed \"${path}\" suffix(, 0)\n    },\n")
  endforeach()
  list(LENGTH paths count)
  file(CONFIGURE OUTPUT embedded.c CONTENT [[
#include "cuda/source.h"
static_assert(${count} <= MOST_EMBEDDED, "raise MOST_EMBEDDED");
const int embedded_count = ${count};
const char *const embedded_names[] = {
${names}};
const char *const embedded_texts[] = {
${texts}};
]])
endblock()
