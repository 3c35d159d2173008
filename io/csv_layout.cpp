#include "io/csv_layout.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "io/cell.hpp"
#include "io/reading.hpp"

namespace vecfuse::io {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr std::size_t kSampleBytes = 1 << 20;
constexpr std::size_t kSampleRows = 200;

bool is_number(const Cell& cell) { return read_number(cell.text).has_value(); }
bool is_filled(const Cell& cell) { return !cell.text.empty(); }
bool is_word(const Cell& cell) { return !is_missing(cell.text) && !is_number(cell); }
bool has_number(const Row& row) { return std::ranges::any_of(row.cells, is_number); }
bool has_word(const Row& row) { return std::ranges::any_of(row.cells, is_word); }

/// The text from the first line that is neither blank nor a comment, and the last comment above it.
struct Start {
  std::string_view text;
  std::size_t line = 1;
  std::string_view comment{};
  std::size_t comment_line = 0;
  std::string_view separators = kSeparators;
};

Start skip_comments(std::string_view text) {
  Start start{text};
  for (; !start.text.empty(); ++start.line) {
    const std::string_view line = start.text.substr(0, start.text.find_first_of("\r\n"));
    const std::string_view content = trim(line);
    if (line.size() == 5 && spells(line.substr(0, 4), "sep=")) {  // Excel's way to name the separator.
      start.separators = line.substr(4);
    } else if (content.starts_with('#')) {
      start.comment = line;
      start.comment_line = start.line;
    } else if (!content.empty()) {
      break;
    }
    start.text.remove_prefix(line.size());
    start.text.remove_prefix(std::min<std::size_t>(start.text.starts_with("\r\n") ? 2 : 1, start.text.size()));
  }
  return start;
}

/// The first rows of a file, as one separator cuts them.
class Sample {
 public:
  Sample(const Start& start, char separator) : separator_(separator) {
    Rows rows(start.text.substr(0, start.text.find_first_of("\r\n", kSampleBytes)), separator, start.line);
    std::map<std::size_t, std::size_t> rows_of_width;
    std::size_t most = 0;
    bool is_after_blank = false;
    for (Row row; rows_.size() < kSampleRows && rows.next(row); is_after_blank = row.is_blank()) {
      if (row.is_blank()) continue;
      rows_.push_back(row);
      follows_blank_.push_back(is_after_blank);
      if (!row.fault.empty() || ++rows_of_width[row.cells.size()] < most) continue;
      width_ = row.cells.size();
      most = rows_of_width[width_];
    }
    Rows(start.comment, separator, start.comment_line).next(comment_);
  }

  std::optional<Layout> layout() const {
    if (rows_.empty()) return comment_.cells.size() > 1 ? std::optional(Layout{separator_, comment_}) : std::nullopt;
    // NumPy writes its header as a comment, and people head a column of row numbers with #.
    if (fits(comment_) && filled(comment_) == width_ && fits(rows_[0]) &&
        (!could_be_header(0) || (width_ > 1 && comment_.cells[0].text == "#")))
      return Layout{separator_, comment_};

    Layout layout{separator_};
    std::size_t header = 0;
    bool has_passed_number = !has_word(rows_[0]);  // A title may have a year in it.
    for (std::size_t k = 1; k < rows_.size(); ++k) {
      if (rank(k) > rank(header) && could_be_header(k) && !repeats_a_table(header, k)) {
        header = k;
      } else if (rank(k) == rank(header) && !has_passed_number && looks_more_like_header(k)) {
        if (!layout.rival) layout.rival = {rows_[header], rows_[header + 1]};
        header = k;
      }
      has_passed_number = has_passed_number || has_number(rows_[k]);
    }
    layout.header = rows_[header];
    layout.has_row_names = lacks_cell_for_row_names(header);
    return layout;
  }

  /// The greater, the likelier that the separator is the right one.
  auto merit(const Layout& layout) const {
    const std::size_t columns = layout.header.cells.size() + (layout.has_row_names ? 1 : 0);
    std::ptrdiff_t numbers = 0;
    for (const Row& row : rows_) numbers += fits(row) ? std::ranges::count_if(row.cells, is_number) : 0;
    const bool is_table = columns > 1 && columns == width_;
    return std::tuple(is_table, is_table ? numbers : 0, columns, layout.header.fault.empty());
  }

 private:
  bool fits(const Row& row) const { return row.fault.empty() && row.cells.size() == width_; }

  /// R leaves the first name empty.
  static std::size_t filled(const Row& row) {
    return row.cells.empty() ? 0 : 1 + std::count_if(row.cells.begin() + 1, row.cells.end(), is_filled);
  }

  bool lacks_cell_for_row_names(std::size_t k) const {
    if (k + 1 == rows_.size() || rows_[k].cells.size() + 1 != width_) return false;
    // R quotes both. Without that sign the extra cell might be the last one, or a decimal comma's doing.
    const Row& below = rows_[k + 1];
    return std::ranges::all_of(rows_[k].cells, &Cell::is_quoted) && fits(below) && below.cells[0].is_quoted &&
           is_filled(below.cells.back()) && !could_be_header_of_numbers(k + 1);
  }

  /// Titles and notes have fewer cells than a header, or a spreadsheet has padded them with empty ones.
  std::size_t rank(std::size_t k) const {
    if (rows_[k].starts_like_comment()) return 0;
    if (lacks_cell_for_row_names(k)) return width_;
    return fits(rows_[k]) ? filled(rows_[k]) : 0;
  }

  /// Whether a word in it stands over a number.
  bool could_be_header_of_numbers(std::size_t k) const {
    if (k + 1 == rows_.size()) return false;
    const std::vector<Cell>& below = rows_[k + 1].cells;
    for (std::size_t column = 0; column < std::min(below.size(), rows_[k].cells.size()); ++column)
      if (is_word(rows_[k].cells[column]) && is_number(below[column])) return true;
    return false;
  }

  bool could_be_header(std::size_t k) const {
    const auto says_missing = [](const Cell& cell) { return is_filled(cell) && is_missing(cell.text); };
    if (std::ranges::any_of(rows_[k].cells, says_missing)) return false;
    return !has_number(rows_[k]) || could_be_header_of_numbers(k);
  }

  /// Than the row of as many words above it.
  bool looks_more_like_header(std::size_t k) const {
    if (k + 1 == rows_.size() || rank(k) == 0 || has_number(rows_[k]) || !could_be_header(k)) return false;
    const Row& below = rows_[k + 1];
    if (has_number(below)) return follows_blank_[k] || !has_word(below);
    return follows_blank_[k] && width_ == 1 && k == 1;
  }

  /// Taking row `k` for the header would then drop the numbers above it unnoticed.
  bool repeats_a_table(std::size_t header, std::size_t k) const {
    std::set<std::string> names;
    for (const Cell& cell : rows_[k].cells) names.insert(loose_name(cell.text));
    const std::vector<Cell>& cells = rows_[header].cells;
    const std::vector<Cell>& below = rows_[header + 1].cells;
    for (std::size_t column = 0; column < std::min(cells.size(), below.size()); ++column)
      if (is_word(cells[column]) && is_number(below[column]) && names.contains(loose_name(cells[column].text)))
        return true;
    return false;
  }

  char separator_;
  std::vector<Row> rows_;  ///< But for the blank ones.
  std::vector<bool> follows_blank_;
  Row comment_;
  std::size_t width_ = 0;  ///< The commonest number of cells.
};

}  // namespace

std::optional<Layout> find_layout(std::string_view text) {
  const Start start = skip_comments(text);
  std::optional<Layout> best;
  std::tuple<bool, std::ptrdiff_t, std::size_t, bool> best_merit;
  for (const char separator : start.separators) {
    const Sample sample(start, separator);
    std::optional<Layout> layout = sample.layout();
    if (!layout || (best && sample.merit(*layout) <= best_merit)) continue;
    best_merit = sample.merit(*layout);
    best = std::move(layout);
  }
  return best;
}

}  // namespace vecfuse::io
