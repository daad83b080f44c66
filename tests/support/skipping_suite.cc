// A suite for run_suite_test.py to judge.
#include <gtest/gtest.h>

TEST(SkippingSuite, Skips) { GTEST_SKIP() << "this kernel has no Landlock"; }
