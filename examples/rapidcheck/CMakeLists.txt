cmake_minimum_required(VERSION 3.22)
project(row_sums LANGUAGES CXX)

find_package(wavecheck 0.1 REQUIRED)
find_package(GTest REQUIRED)

add_executable(row_sums_test row_sums_test.cpp)
target_link_libraries(row_sums_test PRIVATE wavecheck::cases GTest::gtest_main)
