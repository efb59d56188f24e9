# Writes OUTPUT, a C file that holds FILES under the names by which kernels include them.
foreach(path ${FILES})
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(REGEX REPLACE "^(src|include)/" "" name ${name})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND names "    \"${name}\",\n")
  string(APPEND texts "    \"${bytes}\",\n")
endforeach()
list(LENGTH FILES count)
string(SHA256 digest "${names}${texts}")
file(WRITE ${OUTPUT} "#include \"cuda/source.h\"
_Static_assert(${count} <= MOST_EMBEDDED, \"raise MOST_EMBEDDED\");
const int embedded_count = ${count};
const char embedded_digest[] = \"${digest}\";
const char *const embedded_names[] = {\n${names}};
const char *const embedded_texts[] = {\n${texts}};
")
