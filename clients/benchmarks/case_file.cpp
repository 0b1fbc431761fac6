#include "benchmarks/case_file.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace clients {
namespace {

using Alternatives = std::vector<std::vector<Setting>>;

// Aliases let a few lines stand for more than any memory holds, or for themselves.
constexpr size_t kMostCases = 100000;
constexpr size_t kMostSettings = 200;
constexpr size_t kMaxMergedMaps = 1000;
constexpr int kDeepest = 16;

int line_of(const YAML::Node& node) { return node.Mark().line + 1; }

// A quoted "<<" is an ordinary key.
bool is_merge_key(const YAML::Node& key) {
  return key.Scalar() == "<<" && (key.Tag() == "?" || key.Tag() == "tag:yaml.org,2002:merge");
}

// A map's entries after merging: its own keys override merged ones, and an earlier merged map overrides a later one.
class MergedMap {
 public:
  struct Entry {
    std::string key;
    int line;
    YAML::Node value;
  };

  MergedMap(const std::string& path, const YAML::Node& map) : path_(path) { add_entries(map); }

  [[nodiscard]] const std::vector<Entry>& get_entries() const { return entries_; }

 private:
  void add_entries(const YAML::Node& map) {
    visited_maps_.push_back(map);
    std::set<std::string> own_keys;
    std::set<std::string> new_keys;
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (!own_keys.insert(key).second) fail_at(path_, line_of(entry.first), key + " is given twice");
      if (!is_merge_key(entry.first) && keys_.insert(key).second) new_keys.insert(key);
    }
    for (const auto& entry : map) {
      const int line = line_of(entry.first);
      if (!is_merge_key(entry.first)) {
        if (new_keys.contains(entry.first.Scalar())) entries_.push_back({entry.first.Scalar(), line, entry.second});
      } else if (entry.second.IsSequence()) {
        for (const YAML::Node& item : entry.second) merge_map(item, line);
      } else {
        merge_map(entry.second, line);
      }
    }
  }

  void merge_map(const YAML::Node& map, int line) {
    if (!map.IsMap()) fail_at(path_, line, "the value of << must be a map or a list of maps");
    // A second merge of a map adds no key, and aliases can make the number of them exponential.
    if (std::ranges::any_of(visited_maps_, [&](const YAML::Node& visited) { return visited.is(map); })) return;
    if (visited_maps_.size() > kMaxMergedMaps) {
      fail_at(path_, line, "<< merges more than " + std::to_string(kMaxMergedMaps) + " maps");
    }
    add_entries(map);
  }

  const std::string& path_;
  std::vector<Entry> entries_;
  std::set<std::string> keys_;
  std::vector<YAML::Node> visited_maps_;
};

class Expander {
 public:
  explicit Expander(const std::string& path) : path_(path) {}

  // `line` is the key's, since an empty value has no place of its own.
  [[nodiscard]] Alternatives expand(const std::string& key, int line, const YAML::Node& node, int depth) const {
    if (depth > kDeepest) fail_at(path_, line, "the settings are nested too deeply");
    if (node.IsScalar()) return {{{key, node.Scalar(), line_of(node)}}};
    if (node.size() == 0) fail_at(path_, line, key + " has no value");
    return node.IsSequence() ? each_of(key, line, node, depth) : product_of(node, depth);
  }

  void require_few(size_t count, int line) const {
    if (count > kMostCases) fail_at(path_, line, "this expands to more than " + std::to_string(kMostCases) + " cases");
  }

 private:
  [[nodiscard]] Alternatives each_of(const std::string& key, int line, const YAML::Node& list, int depth) const {
    Alternatives all;
    for (const YAML::Node& item : list) {
      const Alternatives some = expand(key, line, item, depth + 1);
      require_few(all.size() + some.size(), line);
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }

  [[nodiscard]] Alternatives product_of(const YAML::Node& map, int depth) const {
    Alternatives product(1);
    const MergedMap merged(path_, map);
    for (const auto& [key, line, value] : merged.get_entries()) {
      const Alternatives factor = expand(key, line, value, depth + 1);
      require_few(product.size() * factor.size(), line);
      Alternatives longer;
      for (const auto& first : product) {
        for (const auto& second : factor) {
          if (first.size() + second.size() > kMostSettings) fail_at(path_, line, "a case has too many settings");
          auto& both = longer.emplace_back(first);
          both.insert(both.end(), second.begin(), second.end());
        }
      }
      product = std::move(longer);
    }
    return product;
  }

  const std::string& path_;
};

std::vector<YAML::Node> load(const std::string& path) {
  try {
    return YAML::LoadAllFromFile(path);
  } catch (const YAML::ParserException& error) {
    fail_at(path, error.mark.line + 1, error.msg);
  }
}

}  // namespace

void fail_at(const std::string& path, int line, const std::string& message) {
  throw std::invalid_argument(path + ":" + std::to_string(line) + ": " + message);
}

std::vector<FileCase> read_case_file(const std::string& path) {
  const Expander expander(path);
  std::vector<FileCase> cases;
  for (const YAML::Node& document : load(path)) {
    if (document.IsNull()) continue;
    if (!document.IsSequence()) fail_at(path, line_of(document), "expected a list of cases, each starting with '- '");
    for (const YAML::Node& entry : document) {
      const int line = line_of(entry);
      if (!entry.IsMap()) fail_at(path, line, "expected a case, such as '- {m: 1024, n: 16, k: 1024}'");
      for (auto& settings : expander.expand("the case", line, entry, 0)) cases.push_back({std::move(settings), line});
      expander.require_few(cases.size(), line);
    }
  }
  if (cases.empty()) fail_at(path, 1, "there are no cases");
  return cases;
}

}  // namespace clients
