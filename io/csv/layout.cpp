#include "io/csv/layout.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "io/text/cell.hpp"

namespace vecfuse::io {
namespace {

constexpr std::size_t kSampleBytes = 1 << 20;
constexpr std::size_t kSampleRows = 200;

using Score = std::tuple<bool, std::ptrdiff_t, std::ptrdiff_t, std::size_t, bool>;

bool is_number(const Cell& cell) { return io::is_number(cell.text); }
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
  std::string_view separators{};
};

Start skip_comments(std::string_view text, DecimalMark mark) {
  // The first of them serves for a single column.
  Start start{.text = text, .separators = mark == DecimalMark::Comma ? ";,\t| " : ",;\t| "};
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

std::size_t commonest_width(const std::vector<Row>& rows) {
  std::map<std::size_t, std::size_t> rows_of_width;
  std::size_t width = 0;
  for (const Row& row : rows) {
    if (row.fault.empty() && ++rows_of_width[row.cells.size()] >= rows_of_width[width]) width = row.cells.size();
  }
  return width;
}

/// The first rows of a file, as one separator cuts them.
class Sample {
 public:
  Sample(const Start& start, char separator) : separator_(separator) {
    Rows rows(start.text.substr(0, start.text.find_first_of("\r\n", kSampleBytes)), separator, start.line);
    std::vector<Row> hash_rows;  // Comments, unless they go on to the end: then the first column is like #1, #2.
    bool is_after_blank = false;
    for (Row row; rows_.size() < kSampleRows && rows.next(row);) {
      if (row.is_blank()) {
        is_after_blank = true;
      } else if (rows_.empty() || !row.starts_like_comment()) {
        hash_rows.clear();
        rows_.push_back(row);
        follows_blank_.push_back(std::exchange(is_after_blank, false));
      } else if (row.cells.size() == rows_.back().cells.size() && hash_rows.size() < kSampleRows) {
        hash_rows.push_back(row);
      }
    }
    rows_.insert(rows_.end(), hash_rows.begin(), hash_rows.end());
    follows_blank_.resize(rows_.size());
    width_ = commonest_width(rows_);
    const std::size_t hash = separator == ' ' ? start.comment.find('#') + 1 : 0;  // It would be a cell of its own.
    Rows(start.comment.substr(hash), separator, start.comment_line).next(comment_);
  }

  std::optional<CsvLayout> layout() const {
    if (rows_.empty())
      return comment_.cells.size() > 1 && separator_ != ' ' ? std::optional(CsvLayout{separator_, {comment_}})
                                                            : std::nullopt;
    // NumPy writes its header as a comment, and people head a column of row numbers with #.
    if (fits(comment_) && filled(comment_) == width_ && fits(rows_[0]) &&
        (!could_be_header(0) || (width_ > 1 && comment_.cells[0].text == "#")))
      return CsvLayout{separator_, {comment_}};

    std::size_t header = 0;
    std::optional<Header> alternative_header;
    bool has_passed_number = !has_word(rows_[0]);  // A title may have a year in it.
    std::set<std::string> headings;                // The words so far that stand over numbers.
    // To start from such a row would drop the numbers above it unnoticed.
    const auto repeats_heading = [&](const Cell& cell) { return headings.contains(loose_name(cell.text)); };
    for (std::size_t k = 1; k < rows_.size(); ++k) {
      for (const std::string_view word : words_over_numbers(k - 1)) headings.insert(loose_name(word));
      const bool is_as_full = rank(k) == rank(header);
      const bool is_better = is_as_full ? (!has_passed_number || follows_blank_[k]) && looks_more_like_header(k)
                                        : rank(k) > rank(header) && could_be_header(k);
      if (is_better && std::ranges::none_of(rows_[k].cells, repeats_heading)) {
        if (is_as_full && !alternative_header) alternative_header = as_header(header);
        header = k;
      }
      has_passed_number = has_passed_number || has_number(rows_[k]);
    }
    return CsvLayout{separator_, as_header(header), alternative_header};
  }

  /// The greater, the likelier that the separator is the right one.
  Score score(const Header& header) const {
    const std::size_t columns = header.row.cells.size() + (header.has_row_names ? 1 : 0);
    const bool is_table = columns > 1 && columns == width_;
    std::ptrdiff_t numbers = 0;
    for (const Row& row : rows_) numbers += is_table && fits(row) ? std::ranges::count_if(row.cells, is_number) : 0;
    // To cut 70,5;1,82 at its commas gives as many numbers, but leaves a scrap between them.
    const std::ptrdiff_t non_numeric_cells =
        numbers == 0 ? 0 : static_cast<std::ptrdiff_t>(columns * rows_.size()) - numbers;
    return {is_table, numbers, -non_numeric_cells, columns, header.row.fault.empty()};
  }

  /// Names have spaces in them too, so it takes R's quotes, or a number in each row, to make them separators.
  bool is_spaced_table(const Header& header) const {
    const auto lacks_number = [&](const Row& row) {
      return row.line > header.row.line && std::ranges::all_of(row.cells, is_word);
    };
    return std::get<0>(score(header)) &&
           (std::ranges::all_of(header.row.cells, &Cell::is_quoted) ||
            (rows_.back().line > header.row.line && std::ranges::none_of(rows_, lacks_number)));
  }

 private:
  bool fits(const Row& row) const { return row.fault.empty() && row.cells.size() == width_; }

  /// R leaves the first name empty.
  static std::size_t filled(const Row& row) {
    return row.cells.empty() ? 0 : 1 + std::count_if(row.cells.begin() + 1, row.cells.end(), is_filled);
  }

  Header as_header(std::size_t k) const { return {rows_[k], lacks_cell_for_row_names(k)}; }

  bool lacks_cell_for_row_names(std::size_t k) const {
    if (k + 1 == rows_.size() || rows_[k].cells.size() + 1 != width_ || !fits(rows_[k + 1])) return false;
    const std::span<const Row> below = std::span(rows_).subspan(k + 1);
    // The extra cell might instead be the last one, after a separator that ends each row.
    const auto ends_filled = [&](const Row& row) { return fits(row) && is_filled(row.cells.back()); };
    if (std::ranges::none_of(below, ends_filled) || !words_over_numbers(k + 1).empty()) return false;
    if (std::ranges::all_of(rows_[k].cells, &Cell::is_quoted) && below[0].cells[0].is_quoted) return true;
    // Without R's quotes it takes more signs, and among commas the extra cell might be a decimal comma's doing.
    // In a single column, a space might part thousands.
    if (separator_ == ' ' && width_ == 2) return false;
    return separator_ != ',' && !has_number(rows_[k]) && has_number(below[0]) && start_with_row_names(below);
  }

  /// R's are all different, and are words or count from 1. Among spaces, a word may be half of a name.
  bool start_with_row_names(std::span<const Row> rows) const {
    std::set<std::string_view> names;
    return std::ranges::all_of(rows, [&](const Row& row) {
      if (!fits(row) || !names.insert(row.cells[0].text).second) return false;
      return (separator_ != ' ' && is_word(row.cells[0])) || row.cells[0].text == std::to_string(names.size());
    });
  }

  /// Titles and notes have fewer cells than a header, or a spreadsheet has padded them with empty ones.
  std::size_t rank(std::size_t k) const {
    if (rows_[k].starts_like_comment()) return 0;
    if (lacks_cell_for_row_names(k)) return width_;
    return fits(rows_[k]) ? filled(rows_[k]) : 0;
  }

  std::vector<std::string_view> words_over_numbers(std::size_t k) const {
    std::vector<std::string_view> words;
    if (k + 1 == rows_.size()) return words;
    const std::vector<Cell>& cells = rows_[k].cells;
    const std::vector<Cell>& below = rows_[k + 1].cells;
    for (std::size_t column = 0; column < std::min(below.size(), cells.size()); ++column)
      if (is_word(cells[column]) && is_number(below[column])) words.push_back(cells[column].text);
    return words;
  }

  /// Whether a number in it stands right under a name or another number. A year in a header does not.
  bool continues_a_column(std::size_t k) const {
    if (k == 0 || follows_blank_[k] || !fits(rows_[k - 1]) || !fits(rows_[k])) return false;
    for (std::size_t column = 0; column < width_; ++column)
      if (is_number(rows_[k].cells[column]) && is_filled(rows_[k - 1].cells[column])) return true;
    return false;
  }

  bool could_be_header(std::size_t k) const {
    const auto says_missing = [](const Cell& cell) { return is_filled(cell) && is_missing(cell.text); };
    if (std::ranges::any_of(rows_[k].cells, says_missing)) return false;
    return !has_number(rows_[k]) || (!words_over_numbers(k).empty() && !continues_a_column(k));
  }

  /// Than the row of as many words above it.
  bool looks_more_like_header(std::size_t k) const {
    if (k + 1 == rows_.size() || rank(k) == 0 || has_number(rows_[k]) || !could_be_header(k)) return false;
    return has_number(rows_[k + 1]) || (follows_blank_[k] && width_ == 1 && k == 1);
  }

  char separator_;
  std::vector<Row> rows_;  ///< But for blank ones and comments.
  std::vector<bool> follows_blank_;
  Row comment_;
  std::size_t width_ = 0;  ///< The commonest number of cells.
};

}  // namespace

std::optional<CsvLayout> find_layout(std::string_view text, DecimalMark mark) {
  const Start start = skip_comments(text, mark);
  std::optional<CsvLayout> best;
  Score best_score;
  for (const char separator : start.separators) {
    if (separator == ' ' && std::get<0>(best_score)) break;
    const Sample sample(start, separator);
    std::optional<CsvLayout> layout = sample.layout();
    if (!layout || (best && sample.score(layout->header) <= best_score)) continue;
    if (separator == ' ' && best && !sample.is_spaced_table(layout->header)) continue;
    best_score = sample.score(layout->header);
    best = std::move(layout);
  }
  return best;
}

}  // namespace vecfuse::io
