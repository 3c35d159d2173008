// The scaled complementary error function and the normal quantile. Each rational function is a minimax fit in 140-digit
// arithmetic, lowest order first.

#include <array>
#include <numbers>

#include "ir/math/special_series.hpp"
#include "stats/unary.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::polynomial;

constexpr double kSqrtPi = 1.772453850905516;
constexpr double kSqrtHalfPi = 1.2533141373155003;

/// From here on two terms of Laplace's continued fraction serve. The fits would soon overflow in float.
constexpr double kFar = 1e4;

/// For x >= 0.
Value decaying_erfcx(Value x) {
  // 1 / erfcx(x) is 1 + x (sqrt(pi) - fit), in which the fit's rounding counts for little.
  static constexpr std::array kAbove{
      0.6440746838100015, 1.2897961656935033,   1.2786205755275986,   0.8088407429990606,    0.3567499481245345,
      0.1133686805871484, 0.025960862217517533, 0.004146382052140833, 0.0004226019075436585, 2.1287214887262055e-05};
  static constexpr std::array kBelow{1.0,
                                     2.426792652650878,
                                     2.9094571842130517,
                                     2.2331807232125818,
                                     1.205491958243201,
                                     0.47643256199904754,
                                     0.13953177688295373,
                                     0.029963359865794452,
                                     0.004537622180868151,
                                     0.00044146721054439807,
                                     2.128721488726262e-05};
  const Value is_far = x > kFar;
  const Value quotient = select(is_far, 0.5, polynomial(kAbove, x)) / select(is_far, x, polynomial(kBelow, x));
  return select(is_far, std::numbers::inv_sqrtpi, 1) / select(is_far, x + quotient, 1 + x * (kSqrtPi - quotient));
}

/// For x >= 0, the K of erfcx(x) = 1 / (sqrt(pi) (x + (1/2) / (x + K))). The derivatives follow from it without the
/// cancellation that the differential equation has.
Value fraction_tail(Value x) {
  static constexpr std::array kAbove{
      0.8862269254527562, 1.4663219754744958,   1.2420457194802774,    0.6885670939109838,     0.27196896083611644,
      0.0789200133180075, 0.016810649581479143, 0.0025445174110295156, 0.00025087526914180293, 1.2562240866950328e-05};
  static constexpr std::array kBelow{1.0,
                                     2.138871652664857,
                                     2.2957709914226934,
                                     1.6029502851763149,
                                     0.7994833459083913,
                                     0.2964323023067966,
                                     0.0826991028838208,
                                     0.017186962482678956,
                                     0.0025633607723489966,
                                     0.0002508752691417469,
                                     1.2562240866950355e-05};
  return select(x > kFar, 1, polynomial(kAbove, x)) / select(x > kFar, x + 1.5 / x, polynomial(kBelow, x));
}

/// exp(x^2) - 1 for x >= 0, without the rounding of the square.
Value expm1_of_square(Value x) {
  const Value high = floor(x * 0x1p20) * 0x1p-20;
  const Value rest = (x - high) * (x + high);
  const Value rough = expm1(high * high);
  const Value growth = rest * polynomial(std::array{1.0, 1.0 / 2, 1.0 / 6}, rest);
  return select(rough == kInfinity, rough, rough + (rough + 1) * growth);
}

}  // namespace

Value erfcx(Value x) {
  const Value a = abs(x);
  const Value right = decaying_erfcx(a);
  const Value left = (2 - right) + 2 * expm1_of_square(a);
  const Value left_slope = 2 * (x * left - std::numbers::inv_sqrtpi);
  const Value right_slope = -(right / (a + fraction_tail(a)));
  return with_slopes(select(x < 0, left, right), x, select(x < 0, left_slope, right_slope),
                     2 * select(x < 0, left + x * left_slope, -(right_slope * fraction_tail(a))));
}

Value ndtri(Value p) {
  // With w = -log(4 p (1 - p)) up to 2, the quantile is (2 p - 1) (sqrt(pi / 2) + w fit(w)).
  static constexpr std::array kCentreAbove{0.32811687386921706,   0.03652607910570725,   0.012611819637952534,
                                           0.0010205679212485145, 0.0001280220020057296, 5.885698673545804e-06,
                                           2.2334271185043572e-07};
  static constexpr std::array kCentreBelow{1.0,
                                           0.06154161692625323,
                                           0.045438011496022716,
                                           0.002019797339813486,
                                           0.0005800038571655981,
                                           1.3400449439787088e-05,
                                           1.665674858092632e-06};
  // Beyond, its size is s - fit(s), where s^2 = -2 log(4 tail).
  static constexpr std::array kTailAbove{-0.6748676399359002,    -0.1597077771280682,   0.06144351371201063,
                                         0.26046116696015614,    0.19617438246306282,   0.09015007624406475,
                                         0.016267781397516827,   0.0011286340622085464, 3.0410238565597885e-05,
                                         2.9122980945901683e-07, 7.307305033579194e-10, 7.72349240228495e-14};
  static constexpr std::array kTailBelow{1.0,
                                         1.7231731509354973,
                                         1.8685448081437146,
                                         1.4022791621084691,
                                         0.7369132241069798,
                                         0.28573777265240513,
                                         0.06781449010820985,
                                         0.007670916048081659,
                                         0.00038058226551786754,
                                         7.807270056143943e-06,
                                         5.7874601078532404e-08,
                                         1.0743475709540132e-10};
  const Value tail = select(p < 0.5, p, 1 - p);
  const Value is_central = tail > 0.0351;
  const Value w = -at_edge(log(4 * tail * select(is_central, 1 - tail, 1)));
  const Value s = sqrt(2 * w);
  const Value fit = select(is_central, polynomial(kCentreAbove, w), polynomial(kTailAbove, s)) /
                    select(is_central, polynomial(kCentreBelow, w), polynomial(kTailBelow, s));
  const Value size = select(tail == 0, kInfinity, s - fit);
  const Value x = select(is_central, (2 * p - 1) * (kSqrtHalfPi + w * fit), select(p < 0.5, -size, size));
  // By Mills's ratio, since exp(x^2 / 2) would magnify the rounding of x.
  const Value slope =
      select(tail == 0, kInfinity, kSqrtHalfPi * decaying_erfcx(abs(x) * (std::numbers::sqrt2 / 2)) / tail);
  return with_slopes(x, p, slope, x * slope * slope);
}

}  // namespace vecfuse::stats
