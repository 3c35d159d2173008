#include "io/json/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "io/json/strict.hpp"
#include "io/labels/provenance.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "io/text/errors.hpp"
#include "io/text/json_text.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

constexpr std::size_t kMostDepth = 10'000;

/// Makes an Array of the numbers and brackets of one JSON value. It keeps the first defect, and ignores the rest.
class ArrayReader {
 public:
  ArrayReader(std::string name, const std::string& origin) : name_(std::move(name)), array_(empty_array(origin)) {
    array_.shape.clear();
  }

  void number(double value) {
    end_labels("a number");
    store(value);
  }

  /// A list of strings is how R writes a factor.
  void string(const std::string& text) {
    const bool is_first = !failed() && depth_ <= 1 && array_.values.empty() && array_.shape.size() == depth_;
    if (is_first && (depth_ == 1 || !read_number(text))) labels_ = std::make_shared<Labels>();
    if (text.find('\0') != std::string::npos) end_labels("a null character");
    if (labels_) labels_->append(trim(text));
    if (const std::optional<double> value = non_finite(text)) return store(*value);
    refuse(is_too_large(text) ? "an overflow (" + excerpt(text) + ")" : "the string \"" + excerpt(text) + "\"");
  }

  void unusable(const std::string& what) {
    end_labels(what);
    refuse(what);
  }

  /// An object is a list with a label for each entry.
  void open_object() {
    keys_ = std::make_shared<Labels>();
    open();
  }

  void key(const std::string& label) {
    if (label.find('\0') != std::string::npos) unusable("a null character");
    if (failed() && !labels_) return;
    keys_->append(trim(label));
    last_key_ = label;
  }

  void open() {
    end_labels("a list");
    if (failed()) return;
    const bool new_dimension = depth_ == array_.shape.size();
    if (new_dimension && !array_.values.empty()) {
      fail("has a list among its numbers" + position());
    } else if (depth_ == counts_.size()) {
      fail("has more than two dimensions");
    } else {
      if (new_dimension) array_.shape.push_back(0);
      counts_[depth_++] = 0;
    }
  }

  void close() {
    if (failed()) return;
    const std::size_t length = counts_[--depth_];
    if (depth_ == 1 && counts_[0] > 0 && length != array_.shape[1]) {
      fail(fmt::format("is ragged: row {0}[{1}] has length {2}, but {0}[0] has length {3}", name_, counts_[0], length,
                       array_.shape[1]));
    } else {
      array_.shape[depth_] = length;
      advance();
    }
  }

  void finish(Data& data, const std::shared_ptr<Table>& lists) {
    if (labels_ && !keys_) lists->keys.push_back({name_, 0, labels_});
    const auto table = keys_ ? std::make_shared<Table>(Table{Table::Kind::Keyed, {{"", 0, keys_}}}) : lists;
    array_.provenance = std::make_shared<const Provenance>(Provenance{.labels = std::move(labels_), .table = table});
    add(data, name_, std::move(array_));
  }

 private:
  bool failed() const { return !array_.defect.empty(); }

  void fail(std::string defect) {
    array_ = empty_array(array_.origin);
    array_.defect = std::move(defect);
  }

  void store(double value) {
    if (failed()) return;
    if (depth_ < array_.shape.size()) return fail("has a number among its rows" + position());
    os::require_room(array_.values);
    array_.values.push_back(value);
    advance();
  }

  void refuse(const std::string& what) {
    if (!failed()) fail(depth_ == 0 ? "is " + what + ", not a number" : "has " + what + position());
  }

  void end_labels(std::string_view cause) {
    if (labels_ && failed()) {
      counts_[0] = labels_->size();
      array_.defect += fmt::format(", and {}{}", cause, position());
    }
    labels_.reset();
  }

  void advance() {
    if (depth_ > 0) ++counts_[depth_ - 1];
  }

  std::string position() const {
    const std::string row = keys_ ? json_string(last_key_) : std::to_string(counts_[0]);
    if (depth_ == 1) return fmt::format(" at {}[{}]", name_, row);
    return fmt::format(" at {}[{}, {}]", name_, row, counts_[1]);
  }

  std::string name_;
  Array array_;
  std::shared_ptr<Labels> labels_;  ///< While all entries are strings.
  std::shared_ptr<Labels> keys_;
  std::string last_key_;
  std::size_t depth_ = 0;                ///< Open brackets.
  std::array<std::size_t, 2> counts_{};  ///< Entries so far in each.
};

/// Takes the parser's events, so that a large file is never held as a tree.
class Handler final : public nlohmann::json::json_sax_t {
 public:
  Handler(const StrictText& text, std::string origin) : text_(text), origin_(std::move(origin)) {}

  Data take() { return std::move(data_); }

  // Only numbers with a minus sign come here, so 0 was written -0.
  bool number_integer(number_integer_t value) override {
    return number(value == 0 ? -0.0 : static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }
  bool null() override { return unusable("a null"); }
  bool boolean(bool value) override { return number(value ? 1 : 0); }
  bool binary(binary_t& /*value*/) override { return unusable("binary data"); }
  bool string(string_t& text) override {
    entry().string(text);
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    entry().open();
    return descend();
  }
  bool end_array() override {
    entry().close();
    --depth_;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ == 1) entry().open_object();
    if (depth_ > 1) unusable("an object");
    return descend();
  }
  bool key(string_t& name) override {
    if (depth_ == 2) entry().key(name);
    if (depth_ > 1) return true;
    finish_entry();
    if (++names_ > kMostNames) throw data_error("{}: {}", origin_, kTooManyNames);
    entry_.emplace(name, origin_);
    return true;
  }
  bool end_object() override {
    if (--depth_ == 0) finish_entry();
    if (depth_ == 1) entry().close();
    return true;
  }

  bool parse_error(std::size_t bytes_read, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The library's message starts with its own code and its own idea of the place.
    std::string_view cause = error.what();
    for (const std::string_view prefix_end : {"] ", " - "})
      if (const std::size_t at = cause.find(prefix_end); at != std::string_view::npos)
        cause.remove_prefix(at + prefix_end.size());
    throw data_error("{}:{}: not valid JSON: {}", origin_, text_.place(std::max<std::size_t>(bytes_read, 1) - 1),
                     excerpt(cause, 120));
  }

 private:
  ArrayReader& entry() {
    if (!entry_)
      throw Error(Error::Kind::Data, origin_ + R"(: expected a JSON object from names to values, as in {"y": [1, 2]})");
    return *entry_;
  }

  bool descend() {
    if (++depth_ <= kMostDepth) return true;
    throw data_error("{}: the JSON is nested more than {} levels deep", origin_, kMostDepth);
  }

  void finish_entry() {
    if (entry_) entry_->finish(data_, lists_);
  }

  bool number(double value) {
    entry().number(value);
    return true;
  }

  bool unusable(const std::string& what) {
    entry().unusable(what);
    return true;
  }

  const StrictText& text_;
  std::string origin_;
  Data data_;
  std::shared_ptr<Table> lists_ = std::make_shared<Table>(Table{Table::Kind::Lists});
  std::optional<ArrayReader> entry_;
  std::size_t names_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Data parse_json(std::string_view text, const std::string& origin) {
  std::string storage;
  const StrictText strict(plain_text(text, storage, origin), origin);
  Handler handler(strict, origin);
  nlohmann::json::sax_parse(strict.text(), &handler);
  return handler.take();
}

}  // namespace vecfuse::io
