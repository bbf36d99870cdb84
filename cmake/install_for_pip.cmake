# What pip installs besides the Python files and the module: the library and the program, within the package.
# A wheel holds no links, so the library's file takes its SONAME.
get_target_property(soversion gridjit SOVERSION)
set_target_properties(gridjit PROPERTIES VERSION ${soversion} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gridjit LIBRARY DESTINATION gridjit/lib NAMELINK_SKIP)
set_target_properties(gridjit-python PROPERTIES INSTALL_RPATH "$ORIGIN/lib" INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(gridjit-console PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS gridjit-console RUNTIME DESTINATION gridjit/bin)
install(FILES python/_gridjit_program.py DESTINATION .)
gridjit_install_native_notices(gridjit/notices)
