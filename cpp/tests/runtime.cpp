#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <climits>
#include <filesystem>
#include <fstream>
#include <random>

#include "runtime/cpu_quota.hpp"
#include "runtime/parallel.hpp"
#include "table.hpp"

namespace medfast {

TEST_CASE("parallel_for runs each task once") {
  Job job({});
  std::vector<int> runs(1001);
  job.parallel_for(runs.size(), 3,
                   [&](std::size_t index, int thread) { runs[index] += thread < 3; });
  CHECK(std::ranges::count(runs, 1) == 1001);
}

TEST_CASE("a task's exception comes out of parallel_for") {
  Job job({});
  const auto task = [](std::size_t index, int) {
    if (index == 77) throw std::out_of_range("77");
  };
  CHECK_THROWS_AS(job.parallel_for(100, 3, task), std::out_of_range);
}

TEST_CASE("the caller can cancel while only other threads work") {
  Job job({.on_progress = [](double) { throw std::domain_error("stop"); }});
  const auto endless_last_task = [&](std::size_t index, int) {
    if (index == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    while (index == 1) job.checkpoint();
  };
  CHECK_THROWS_AS(job.parallel_for(2, 2, endless_last_task), std::domain_error);
}

TEST_CASE(
    "no two threads have the same number, over many short calls from callers that come and go") {
  std::atomic<int> n_clashes = 0, n_runs = 0;
  const auto call_often = [&] {
    for (int call = 0; call < 2000; ++call) {
      std::vector<std::atomic<bool>> taken(2 + call % 3);
      Job({}).parallel_for(5, std::ssize(taken), [&](std::size_t, int thread) {
        n_clashes += taken.at(thread).exchange(true);
        ++n_runs;
        taken[thread] = false;
      });
    }
  };
  std::thread first(call_often), second(call_often);
  first.join(), second.join();
  CHECK(n_clashes == 0);
  CHECK(n_runs == 2 * 2000 * 5);
}

TEST_CASE("a nested loop stays on its task's thread") {
  Job job({});
  std::atomic<int> n_at_home = 0;
  job.parallel_for(4, 2, [&](std::size_t, int) {
    const auto home = std::this_thread::get_id();
    job.parallel_for(50, 2, [&](std::size_t, int thread) {
      n_at_home += thread == 0 && std::this_thread::get_id() == home;
    });
  });
  CHECK(n_at_home == 4 * 50);
}

TEST_CASE("a limit on the default reaches threads that start later") {
  limit_default_threads(1);
  int seen = 0;
  std::thread([&] { seen = default_threads(); }).join();
  limit_default_threads(INT_MAX);
  CHECK(seen == 1);
}

TEST_CASE("small work stays serial") { CHECK(Job({8, {}}).threads_for(1000) == 1); }

TEST_CASE("the tightest CPU quota among a process's groups counts") {
  namespace fs = std::filesystem;
  const fs::path root =
      fs::temp_directory_path() / ("medfast-" + std::to_string(std::random_device()()));
  const auto write = [&](const char* name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto quota = [&](const char* groups) {
    write("groups", groups);
    return cpu_quota(root.string(), (root / "groups").string());
  };
  write("pod/cpu.max", "250000 100000");
  write("pod/job/cpu.max", "max 100000");
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000");
  CHECK(quota("0::/pod/job\n") == 3);
  CHECK(quota("0::/\n") == INT_MAX);
  CHECK(quota("3:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n") == 1);
  fs::rename(root / "cpu,cpuacct", root / "cpuacct,cpu");
  CHECK(quota("2:cpu,cpuacct:/docker/1\n") == 1);
  CHECK(quota("2:cpuacct,cpu:/\n") == 1);
  CHECK(quota("2:cpuset:/\n") == INT_MAX);
  fs::remove_all(root);
}

TEST_CASE("random numbers are standard normal, and streams differ") {
  Random random(1);
  double sum = 0, squares = 0;
  for (int draw = 0; draw < 40000; ++draw) {
    const double value = random.normal();
    sum += value, squares += value * value;
  }
  CHECK(std::abs(sum / 40000) < 0.02);
  CHECK(std::abs(squares / 40000 - 1) < 0.03);
  CHECK(Random(1, 0).bits() != Random(1, 1).bits());
}

TEST_CASE("all_finite sees a bad value in any place") {
  std::vector<double> values(19, 1e308);
  CHECK(all_finite(values));
  for (double& value : values) {
    for (const double bad : {NAN, -INFINITY}) {
      value = bad;
      CHECK_FALSE(all_finite(values));
    }
    value = 0;
  }
}

}  // namespace medfast
