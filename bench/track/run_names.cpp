#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "bench/track/page.hpp"

namespace vecfuse::bench::track {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kTickCharacters = 9;

std::string last_parts(const std::string& path, std::size_t parts) {
  for (std::size_t at = path.size(); at-- > 0;) {
    if (path[at] == '/' && --parts == 0) return path.substr(at + 1);
  }
  return path;
}

std::size_t count_distinct(const Names& names) { return std::set(names.begin(), names.end()).size(); }

Names shortest_distinct_ends(const Names& paths) {
  Names ends = paths;
  for (std::size_t parts = 1;; ++parts) {
    std::ranges::transform(paths, ends.begin(), [&](const std::string& path) { return last_parts(path, parts); });
    if (count_distinct(ends) == count_distinct(paths)) return ends;
  }
}

bool has_revision(const Record& run) { return !run.context.revision.empty() && run.context.revision != "unknown"; }

/// Whether a name may be cut before the byte at this position.
using Boundary = bool (*)(const std::string&, std::size_t);

bool between_characters(const std::string& name, std::size_t at) { return (name[at] & 0xC0) != 0x80; }

bool between_words(const std::string& name, std::size_t at) {
  return std::ranges::any_of(name.substr(at - 1, 2), [](unsigned char c) { return std::ispunct(c) != 0 || c == ' '; });
}

/// Each name keeps something.
Names without_shared_ends(Names names, Boundary is_boundary) {
  const std::string first = names.front();
  std::size_t start = 0;
  for (std::size_t size = 1; size < first.size(); ++size) {
    const auto shares = [&](const std::string& name) {
      return size < name.size() && name.starts_with(first.substr(0, size)) && is_boundary(name, size);
    };
    if (std::ranges::all_of(names, shares)) start = size;
  }
  std::size_t end = 0;
  for (std::size_t size = 1; start + size < first.size(); ++size) {
    const auto shares = [&](const std::string& name) {
      return start + size < name.size() && name.ends_with(first.substr(first.size() - size)) &&
             is_boundary(name, name.size() - size);
    };
    if (std::ranges::all_of(names, shares)) end = size;
  }
  for (std::string& name : names) name = name.substr(start, name.size() - start - end);
  return names;
}

Names cut_to_fit(Names names) {
  for (std::string& name : names) {
    for (std::size_t at = 0, characters = 0; at < name.size(); ++at) {
      if (between_characters(name, at) && characters++ == kTickCharacters) name.erase(at);
    }
  }
  return names;
}

}  // namespace

Names run_names(const std::vector<Record>& runs) {
  Names names;
  std::map<std::string, std::vector<std::size_t>> runs_of_name;
  for (const Record& run : runs) {
    names.push_back(has_revision(run) ? run.context.revision : last_parts(run.origin, 1));
    runs_of_name[names.back()].push_back(names.size() - 1);
  }
  for (const auto& [name, namesakes] : runs_of_name) {
    if (namesakes.size() == 1) continue;
    Names paths;
    for (const std::size_t run : namesakes) paths.push_back(runs[run].origin);
    paths = shortest_distinct_ends(paths);
    for (std::size_t i = 0; i < namesakes.size(); ++i) {
      names[namesakes[i]] = has_revision(runs[namesakes[i]]) ? name + " · " + paths[i] : paths[i];
    }
  }
  return names;
}

Names tick_names(const Names& names) {
  if (count_distinct(names) < 2 || cut_to_fit(names) == names) return cut_to_fit(names);
  // Whole words if they will do, since a commit is known by its first digits.
  Names ticks = cut_to_fit(without_shared_ends(names, between_words));
  if (count_distinct(ticks) == count_distinct(names)) return ticks;
  return cut_to_fit(without_shared_ends(names, between_characters));
}

}  // namespace vecfuse::bench::track
