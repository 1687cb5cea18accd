# Declares the two targets, for libraries and headers in these folders.
function(mersey_import libraries headers)
    add_library(mersey::mersey STATIC IMPORTED GLOBAL)
    set_target_properties(mersey::mersey PROPERTIES
        IMPORTED_LOCATION "${libraries}/${static_name}"
        INTERFACE_INCLUDE_DIRECTORIES "${headers}"
        INTERFACE_LINK_LIBRARIES "${system_libraries}")
    add_library(mersey::shared SHARED IMPORTED GLOBAL)
    set_target_properties(mersey::shared PROPERTIES
        IMPORTED_LOCATION "${libraries}/${shared_name}"
        IMPORTED_IMPLIB "${libraries}/${import_name}"
        IMPORTED_NO_SONAME TRUE
        INTERFACE_INCLUDE_DIRECTORIES "${headers}")
endfunction()
