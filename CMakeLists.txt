# mersey for C and C++. It runs Cargo, and gives the targets mersey::mersey (static) and mersey::shared:
#
#   add_subdirectory(mersey)      or, once it is installed,      find_package(mersey)

cmake_minimum_required(VERSION 3.20)
file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(mersey VERSION ${version} LANGUAGES C)

set(MERSEY_CARGO_PROFILE release CACHE STRING "Cargo's profile: release or dev")
set(MERSEY_CARGO_TARGET "" CACHE STRING "The Rust target to build for, if not this machine's")
set(MERSEY_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
find_program(MERSEY_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)

string(REGEX REPLACE "^dev$" debug folder "${MERSEY_CARGO_PROFILE}")
set(folder "${MERSEY_CARGO_TARGET_DIR}/${MERSEY_CARGO_TARGET}/${folder}")
set(static_name "${CMAKE_STATIC_LIBRARY_PREFIX}mersey_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared_name "${CMAKE_SHARED_LIBRARY_PREFIX}mersey_c${CMAKE_SHARED_LIBRARY_SUFFIX}")

# The system's libraries that Rust's own needs, and the name by which programs find the shared one.
if(WIN32)
    set(system_libraries kernel32 ntdll userenv ws2_32 dbghelp)
    set(shared_name mersey_c.dll)
    set(import_name "${CMAKE_IMPORT_LIBRARY_PREFIX}mersey_c.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
    set(import_file "${folder}/${import_name}")
elseif(NOT APPLE)
    set(system_libraries pthread dl m)
endif()

set(files "${folder}/${static_name}" "${folder}/${shared_name}" ${import_file})
add_custom_target(mersey_cargo ALL
    COMMAND "${MERSEY_CARGO}" build --package mersey-capi --profile ${MERSEY_CARGO_PROFILE}
        --target-dir "${MERSEY_CARGO_TARGET_DIR}"
        "$<$<BOOL:${MERSEY_CARGO_TARGET}>:--target=${MERSEY_CARGO_TARGET}>"
    BYPRODUCTS ${files}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMAND_EXPAND_LISTS USES_TERMINAL VERBATIM)

include(cmake/targets.cmake)
mersey_import("${folder}" "${CMAKE_CURRENT_SOURCE_DIR}/include")
add_dependencies(mersey::mersey mersey_cargo)
add_dependencies(mersey::shared mersey_cargo)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    include(CMakePackageConfigHelpers)
    list(TRANSFORM system_libraries PREPEND -l OUTPUT_VARIABLE system_flags)
    list(JOIN system_flags " " system_flags)
    configure_file(cmake/mersey.pc.in mersey.pc @ONLY)
    configure_file(cmake/mersey-config.cmake.in mersey-config.cmake @ONLY)
    write_basic_package_version_file(mersey-config-version.cmake COMPATIBILITY AnyNewerVersion)
    install(DIRECTORY include/ DESTINATION include)
    install(FILES ${files} DESTINATION lib)
    install(FILES "${PROJECT_BINARY_DIR}/mersey.pc" DESTINATION lib/pkgconfig)
    install(FILES cmake/targets.cmake "${PROJECT_BINARY_DIR}/mersey-config.cmake"
        "${PROJECT_BINARY_DIR}/mersey-config-version.cmake" DESTINATION lib/cmake/mersey)
endif()
