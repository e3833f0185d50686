#include "harness/registry.hpp"

#include <map>
#include <utility>

namespace bench {
namespace {

std::vector<row>& rows() {
  static std::vector<row> added;
  return added;
}

std::vector<contestant>& entrants(const std::string& workload) {
  static std::map<std::string, std::vector<contestant>> by_workload;
  return by_workload[workload];
}

}  // namespace

add_row::add_row(row added) {
  rows().push_back(std::move(added));
}

void enter_workload(const std::string& workload, contestant entrant) {
  entrants(workload).push_back(std::move(entrant));
}

row with_entrants(row bare) {
  const auto& joining = entrants(bare.workload);
  bare.contestants.insert(bare.contestants.end(), joining.begin(), joining.end());
  return bare;
}

std::vector<row> all_rows() {
  std::vector<row> all;
  for (const bool shared : {true, false}) {
    for (const row& each : rows()) {
      if (each.workload.empty() != shared) {
        all.push_back(with_entrants(each));
      }
    }
  }
  return all;
}

}  // namespace bench
