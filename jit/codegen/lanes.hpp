#pragma once

#include <llvm/IR/PatternMatch.h>

#include "jit/codegen/writer.hpp"

namespace vecfuse::jit {

/// An LLVM value as the V of ir::evaluate: operating on it writes instructions.
class Lanes {
 public:
  static constexpr bool kInlinesElementary = true;

  struct Context {
    Writer& writer;
    llvm::Type* type;
    llvm::Value* active;
  };

  struct Mask {
    const Context& context;
    llvm::Value* bits;
    friend Mask operator&&(Mask a, Mask b) { return {a.context, a.context.writer.CreateAnd(a.bits, b.bits)}; }
    friend Mask operator||(Mask a, Mask b) { return {a.context, a.context.writer.CreateOr(a.bits, b.bits)}; }
  };

  /// A number takes its type from the value that it meets.
  explicit Lanes(double number) : number_(number) {}
  Lanes(const Context& context, llvm::Value* value) : context_(&context), value_(value) {}

  llvm::Value* in(const Context& context) const {
    return value_ != nullptr ? value_ : llvm::ConstantFP::get(context.type, number_);
  }

  friend Lanes operator-(Lanes a) { return a.with(a.writer().CreateFNeg(a.value_)); }
  friend Lanes operator+(Lanes a, Lanes b) { return arithmetic(llvm::Instruction::FAdd, a, b); }
  friend Lanes operator-(Lanes a, Lanes b) { return arithmetic(llvm::Instruction::FSub, a, b); }
  friend Lanes operator*(Lanes a, Lanes b) { return arithmetic(llvm::Instruction::FMul, a, b); }
  friend Lanes operator/(Lanes a, Lanes b) { return arithmetic(llvm::Instruction::FDiv, a, b); }
  friend Mask operator<(Lanes a, Lanes b) { return compare(llvm::CmpInst::FCMP_OLT, a, b); }
  friend Mask operator<=(Lanes a, Lanes b) { return compare(llvm::CmpInst::FCMP_OLE, a, b); }
  friend Mask operator>(Lanes a, Lanes b) { return compare(llvm::CmpInst::FCMP_OGT, a, b); }
  friend Mask operator==(Lanes a, Lanes b) { return compare(llvm::CmpInst::FCMP_OEQ, a, b); }

  friend Mask operator!=(Lanes a, Lanes b) {
    // The IR's conditions are numbers. One that was made from a mask goes back to that mask.
    namespace pattern = llvm::PatternMatch;
    llvm::Value* bits = nullptr;
    if (a.value_ != nullptr && b.value_ == nullptr && b.number_ == 0 &&
        pattern::match(a.value_,
                       pattern::m_Select(pattern::m_Value(bits), pattern::m_FPOne(), pattern::m_AnyZeroFP()))) {
      return {*a.context_, bits};
    }
    return compare(llvm::CmpInst::FCMP_UNE, a, b);
  }

  friend Lanes select(Mask mask, Lanes a, Lanes b) {
    return {mask.context, mask.context.writer.CreateSelect(mask.bits, a.in(mask.context), b.in(mask.context))};
  }
  friend Lanes abs(Lanes a) { return a.intrinsic(llvm::Intrinsic::fabs, {a.value_}); }
  friend Lanes sqrt(Lanes a) { return a.intrinsic(llvm::Intrinsic::sqrt, {a.value_}); }
  friend Lanes mul_add(Lanes a, Lanes b, Lanes c) {
    const Context& context = context_of(a, b);
    return Lanes(context, nullptr).intrinsic(llvm::Intrinsic::fmuladd, {a.in(context), b.in(context), c.in(context)});
  }
  friend Lanes mul_sub(Lanes a, Lanes b, Lanes c) { return mul_add(a, b, -c); }
  friend Lanes neg_mul_add(Lanes a, Lanes b, Lanes c) { return mul_add(-a, b, c); }

  friend Lanes add_bits(Lanes a, Lanes b) { return a.on_bits(llvm::Instruction::Add, b); }
  friend Lanes subtract_bits(Lanes a, Lanes b) { return a.on_bits(llvm::Instruction::Sub, b); }
  friend Lanes shift_bits_left(Lanes a, int count) { return a.on_bits(llvm::Instruction::Shl, with_bits(count)); }
  friend Lanes shift_bits_right(Lanes a, int count) { return a.on_bits(llvm::Instruction::LShr, with_bits(count)); }

  friend Lanes call(ir::ScalarFunction function, Lanes a, Lanes b, Lanes c) {
    const Context& context = *a.context_;
    return a.with(a.writer().call_for_each_lane(function, {a.value_, b.in(context), c.in(context)}, context.active));
  }

 private:
  using BinaryOp = llvm::Instruction::BinaryOps;

  static const Context& context_of(Lanes a, Lanes b) { return a.context_ != nullptr ? *a.context_ : *b.context_; }
  static Lanes with_bits(std::int64_t bits) { return Lanes(std::bit_cast<double>(bits)); }

  static Lanes arithmetic(BinaryOp op, Lanes a, Lanes b) {
    const Context& context = context_of(a, b);
    return {context, context.writer.CreateBinOp(op, a.in(context), b.in(context))};
  }
  static Mask compare(llvm::CmpInst::Predicate predicate, Lanes a, Lanes b) {
    const Context& context = context_of(a, b);
    return {context, context.writer.CreateFCmp(predicate, a.in(context), b.in(context))};
  }

  Writer& writer() const { return context_->writer; }
  Lanes with(llvm::Value* value) const { return {*context_, value}; }
  Lanes intrinsic(llvm::Intrinsic::ID id, llvm::ArrayRef<llvm::Value*> operands) const {
    return with(writer().CreateIntrinsic(id, {context_->type}, operands));
  }
  Lanes on_bits(BinaryOp op, Lanes other) const {
    const auto bits = [this](llvm::Value* value) {
      return writer().CreateBitCast(value, context_->type->getWithNewType(writer().getInt64Ty()));
    };
    llvm::Value* left = bits(value_);
    return with(writer().CreateBitCast(writer().CreateBinOp(op, left, bits(other.in(*context_))), context_->type));
  }

  const Context* context_ = nullptr;
  llvm::Value* value_ = nullptr;
  double number_ = 0;
};

}  // namespace vecfuse::jit
