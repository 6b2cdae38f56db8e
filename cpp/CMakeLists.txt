include(cmake/xsimd.cmake)

file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/cpp/src/kernels/")

add_library(medfast STATIC ${sources})
add_library(medfast::medfast ALIAS medfast)
target_compile_features(medfast PUBLIC cxx_std_20)
target_include_directories(medfast PRIVATE src PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

target_link_libraries(medfast PRIVATE $<BUILD_INTERFACE:medfast_xsimd>)

find_package(Threads REQUIRED)
target_link_libraries(medfast PRIVATE Threads::Threads)
if(MEDFAST_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(medfast PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()

# Compiles every kernel once more, into the namespace `isa`, with the flags that follow.
function(add_instruction_set isa)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_include_directories(kernels_${isa} PRIVATE src)
  target_link_libraries(kernels_${isa} PRIVATE medfast_xsimd)
  target_compile_definitions(kernels_${isa} PRIVATE MEDFAST_ISA=${isa})
  # Optimised in debug builds too, so that no inline function is left for the linker to share.
  target_compile_options(kernels_${isa} PRIVATE ${ARGN}
    $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-fno-exceptions $<$<CONFIG:Debug>:-O2>>
    # GCC 12 warns about its own AVX-512 headers.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  target_sources(medfast PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

# GCC's partial redundancy elimination keeps each integer sum in two registers, and the spills
# halve the speed of the scan.
set_source_files_properties(src/kernels/neighbors.cpp src/kernels/sieve.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-pre>)

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" MEDFAST_X86)

add_instruction_set(baseline)
if(MEDFAST_X86 AND MSVC)
  add_instruction_set(avx2 /arch:AVX2)
  add_instruction_set(avx512 /arch:AVX512)
elseif(MEDFAST_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/medfast)
configure_package_config_file(cmake/medfastConfig.cmake.in medfastConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(medfastConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS medfast EXPORT medfastTargets)
install(EXPORT medfastTargets NAMESPACE medfast:: DESTINATION ${package_dir})
install(DIRECTORY include/medfast TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/medfastConfig.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/medfastConfigVersion.cmake DESTINATION ${package_dir})
install(FILES ../LICENSE ../THIRD_PARTY_NOTICES TYPE DOC)
