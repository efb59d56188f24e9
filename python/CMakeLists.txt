# The extension holds its own copy of the library. Outside pip's builds, it and the package's other
# files are gathered in this folder of the build, for the tests.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
python_add_library(onefold_python MODULE USE_SABI 3.11 WITH_SOABI ${sources})
target_compile_definitions(onefold_python PRIVATE PY_SSIZE_T_CLEAN)
target_link_libraries(onefold_python PRIVATE onefold_static)
target_link_options(onefold_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(onefold_python PROPERTIES
  OUTPUT_NAME _native C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY onefold)

if(SKBUILD)
  install(TARGETS onefold_python DESTINATION onefold)
else()
  file(GLOB files CONFIGURE_DEPENDS onefold/*.py)
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    configure_file(${file} onefold/${name} COPYONLY)
  endforeach()
endif()
