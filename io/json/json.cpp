#include "io/json/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "io/json/array_reader.hpp"
#include "io/json/strict.hpp"
#include "io/labels/provenance.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "io/text/errors.hpp"

namespace vecfuse::io {
namespace {

constexpr std::size_t kMostDepth = 10'000;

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
    entry().open(false);
    return descend();
  }
  bool end_array() override {
    entry().close();
    --depth_;
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ > 0) entry().open(true);
    return descend();
  }
  bool key(string_t& name) override {
    if (depth_ > 1) entry().key(name);
    if (depth_ > 1) return true;
    finish_entry();
    if (++names_ > kMostNames) throw data_error("{}: {}", origin_, kTooManyNames);
    entry_.emplace(name, origin_);
    return true;
  }
  bool end_object() override {
    if (--depth_ == 0) finish_entry();
    if (depth_ > 0) entry().close();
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
