// Lets clang 22 compile Boost 1.74, which is Debian 12's.
//
// Boost.MPL names each constant's neighbours, and for three enumerations of Boost.NumericConversion
// those are out of range. These specialisations leave them out. No generated code depends on them.
#pragma once

#include <boost/mpl/integral_c.hpp>
#include <boost/numeric/conversion/int_float_mixture_enum.hpp>
#include <boost/numeric/conversion/sign_mixture_enum.hpp>
#include <boost/numeric/conversion/udt_builtin_mixture_enum.hpp>
#include <type_traits>

#define WITHOUT_NEIGHBOURS(Enum)                                                                   \
  template <Enum value_>                                                                           \
  struct mpl_::integral_c<Enum, value_> : std::integral_constant<Enum, value_> {                   \
    using tag = integral_c_tag;                                                                    \
    using type = integral_c;                                                                       \
  }

WITHOUT_NEIGHBOURS(boost::numeric::int_float_mixture_enum);
WITHOUT_NEIGHBOURS(boost::numeric::sign_mixture_enum);
WITHOUT_NEIGHBOURS(boost::numeric::udt_builtin_mixture_enum);
