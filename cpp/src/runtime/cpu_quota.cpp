#include "runtime/cpu_quota.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <vector>

namespace medfast {
namespace {

int quota_of(const std::string& folder) {
  double quota = 0, period = 0;  // "max" and -1, which mean no limit, leave quota at or below 0
  if (std::ifstream version_2(folder + "/cpu.max"); version_2) {
    version_2 >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : INT_MAX;
}

// Where a hierarchy may be mounted. Version 2 lists no controllers. Version 1 may list the pair
// that holds the quota in another order than its folder's name has.
std::vector<std::string> folders_of(const std::string& controllers) {
  if (controllers.empty()) return {""};
  if (("," + controllers + ",").find(",cpu,") == std::string::npos) return {};
  return {controllers, "cpu", "cpu,cpuacct", "cpuacct,cpu"};
}

}  // namespace

int cpu_quota(const std::string& mount, const std::string& membership) {
  int least = INT_MAX;
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);) {  // "id:controllers:/path"
    const auto first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    for (const std::string& folder : folders_of(controllers)) {
      // A limit on any ancestor binds too.
      for (std::string path = line.substr(second + 1) + "/"; path.starts_with('/');) {
        path.erase(path.rfind('/'));
        least = std::min(least, quota_of(mount + "/" + folder + path));
      }
    }
  }
  return least;
}

}  // namespace medfast
