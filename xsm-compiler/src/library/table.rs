//! Every built-in: its variant, its signature, [what is known of it](super::facts), and its function
//! in a module of `xsm_runtime::functions`.
//!
//! Queries cannot name the prefix `op`. Where a name has several arities, a variant ends in its own.

use super::facts::{Above, Cost, Fails, Operands, Reads, Typing};
use crate::syntax::ast::Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};

builtins! {
    // Operators, casts and conversions.

    accessors {
        Data "fn:data(item()*) as xs:anyAtomicType*"
            [of_context_item, fails(Fails::UnlessNodes), reads(Reads::Value), typing(Typing::Atomized)] => data(Seq) -> Seq;
        String "fn:string(item()?) as xs:string"
            [of_context_item, fails(Fails::UnlessOneValue), reads(Reads::Value)] => string(Seq) -> Str;
        Boolean "fn:boolean(item()*) as xs:boolean" [folds, reads(Reads::Tag), ignores_values] => boolean(Seq) -> Bool;
        Number "fn:number(xs:anyAtomicType?) as xs:double" [of_context_item, fails(Fails::Never)] => number(Seq) -> Double;
        ParseNumber "op:parse-number(xs:string?) as xs:double" [fails(Fails::Never)] => parse_number(Str) -> Double;
        StringOfNone "op:string-of-none(xs:integer) as xs:string?" => string_of_none(Int) -> Seq;
    }

    errors {
        UnlessCaught "op:unless-caught(item()*) as item()*" => unless_caught(Seq) -> Seq;
    }

    comparisons {
        GeneralEq "op:general-eq(xs:anyAtomicType*, xs:anyAtomicType*) as xs:boolean"
            [compares(Operands::General, Equal)] => general_eq(Seq, Seq) -> Bool;
        GeneralNe "op:general-ne(xs:anyAtomicType*, xs:anyAtomicType*) as xs:boolean"
            [compares(Operands::General, NotEqual)] => general_ne(Seq, Seq) -> Bool;
        GeneralLt "op:general-lt(xs:anyAtomicType*, xs:anyAtomicType*) as xs:boolean"
            [compares(Operands::General, Less)] => general_lt(Seq, Seq) -> Bool;
        GeneralLe "op:general-le(xs:anyAtomicType*, xs:anyAtomicType*) as xs:boolean"
            [compares(Operands::General, LessOrEqual)] => general_le(Seq, Seq) -> Bool;
        GeneralGt "op:general-gt(xs:anyAtomicType*, xs:anyAtomicType*) as xs:boolean"
            [compares(Operands::General, Greater)] => general_gt(Seq, Seq) -> Bool;
        GeneralGe "op:general-ge(xs:anyAtomicType*, xs:anyAtomicType*) as xs:boolean"
            [compares(Operands::General, GreaterOrEqual)] => general_ge(Seq, Seq) -> Bool;
        ValueEq "op:value-eq(xs:anyAtomicType?, xs:anyAtomicType?) as xs:boolean?"
            [compares(Operands::Value, Equal)] => value_eq(Seq, Seq) -> Seq;
        ValueNe "op:value-ne(xs:anyAtomicType?, xs:anyAtomicType?) as xs:boolean?"
            [compares(Operands::Value, NotEqual)] => value_ne(Seq, Seq) -> Seq;
        ValueLt "op:value-lt(xs:anyAtomicType?, xs:anyAtomicType?) as xs:boolean?"
            [compares(Operands::Value, Less)] => value_lt(Seq, Seq) -> Seq;
        ValueLe "op:value-le(xs:anyAtomicType?, xs:anyAtomicType?) as xs:boolean?"
            [compares(Operands::Value, LessOrEqual)] => value_le(Seq, Seq) -> Seq;
        ValueGt "op:value-gt(xs:anyAtomicType?, xs:anyAtomicType?) as xs:boolean?"
            [compares(Operands::Value, Greater)] => value_gt(Seq, Seq) -> Seq;
        ValueGe "op:value-ge(xs:anyAtomicType?, xs:anyAtomicType?) as xs:boolean?"
            [compares(Operands::Value, GreaterOrEqual)] => value_ge(Seq, Seq) -> Seq;
        IntegerEq "op:integer-eq(xs:integer, xs:integer) as xs:boolean"
            [compares(Operands::Integer, Equal), fails(Fails::Never)] => integer_eq(Int, Int) -> Bool;
        IntegerNe "op:integer-ne(xs:integer, xs:integer) as xs:boolean"
            [compares(Operands::Integer, NotEqual)] => integer_ne(Int, Int) -> Bool;
        IntegerLt "op:integer-lt(xs:integer, xs:integer) as xs:boolean"
            [compares(Operands::Integer, Less)] => integer_lt(Int, Int) -> Bool;
        IntegerLe "op:integer-le(xs:integer, xs:integer) as xs:boolean"
            [compares(Operands::Integer, LessOrEqual)] => integer_le(Int, Int) -> Bool;
        IntegerGt "op:integer-gt(xs:integer, xs:integer) as xs:boolean"
            [compares(Operands::Integer, Greater)] => integer_gt(Int, Int) -> Bool;
        IntegerGe "op:integer-ge(xs:integer, xs:integer) as xs:boolean"
            [compares(Operands::Integer, GreaterOrEqual)] => integer_ge(Int, Int) -> Bool;
        DoubleEq "op:double-eq(xs:double, xs:double) as xs:boolean"
            [compares(Operands::Double, Equal)] => double_eq(Double, Double) -> Bool;
        DoubleNe "op:double-ne(xs:double, xs:double) as xs:boolean"
            [compares(Operands::Double, NotEqual)] => double_ne(Double, Double) -> Bool;
        DoubleLt "op:double-lt(xs:double, xs:double) as xs:boolean"
            [compares(Operands::Double, Less)] => double_lt(Double, Double) -> Bool;
        DoubleLe "op:double-le(xs:double, xs:double) as xs:boolean"
            [compares(Operands::Double, LessOrEqual)] => double_le(Double, Double) -> Bool;
        DoubleGt "op:double-gt(xs:double, xs:double) as xs:boolean"
            [compares(Operands::Double, Greater)] => double_gt(Double, Double) -> Bool;
        DoubleGe "op:double-ge(xs:double, xs:double) as xs:boolean"
            [compares(Operands::Double, GreaterOrEqual)] => double_ge(Double, Double) -> Bool;
        StringEq "op:string-eq(xs:string, xs:string) as xs:boolean"
            [compares(Operands::String, Equal)] => string_eq(Str, Str) -> Bool;
        StringNe "op:string-ne(xs:string, xs:string) as xs:boolean"
            [compares(Operands::String, NotEqual)] => string_ne(Str, Str) -> Bool;
        StringLt "op:string-lt(xs:string, xs:string) as xs:boolean"
            [compares(Operands::String, Less)] => string_lt(Str, Str) -> Bool;
        StringLe "op:string-le(xs:string, xs:string) as xs:boolean"
            [compares(Operands::String, LessOrEqual)] => string_le(Str, Str) -> Bool;
        StringGt "op:string-gt(xs:string, xs:string) as xs:boolean"
            [compares(Operands::String, Greater)] => string_gt(Str, Str) -> Bool;
        StringGe "op:string-ge(xs:string, xs:string) as xs:boolean"
            [compares(Operands::String, GreaterOrEqual)] => string_ge(Str, Str) -> Bool;
    }

    arithmetic {
        Add "op:add(xs:anyAtomicType?, xs:anyAtomicType?) as xs:anyAtomicType?"
            [folds, computes, typing(Typing::Arithmetic)] => add(Seq, Seq) -> Seq;
        Subtract "op:subtract(xs:anyAtomicType?, xs:anyAtomicType?) as xs:anyAtomicType?"
            [folds, computes, typing(Typing::Arithmetic)] => subtract(Seq, Seq) -> Seq;
        Multiply "op:multiply(xs:anyAtomicType?, xs:anyAtomicType?) as xs:anyAtomicType?"
            [folds, computes, typing(Typing::Arithmetic)] => multiply(Seq, Seq) -> Seq;
        Divide "op:divide(xs:anyAtomicType?, xs:anyAtomicType?) as xs:anyAtomicType?"
            [folds, computes, typing(Typing::Arithmetic)] => divide(Seq, Seq) -> Seq;
        IntegerDivide "op:integer-divide(xs:anyAtomicType?, xs:anyAtomicType?) as xs:integer?"
            [folds, computes, typing(Typing::Arithmetic)] => integer_divide(Seq, Seq) -> Seq;
        Modulo "op:mod(xs:anyAtomicType?, xs:anyAtomicType?) as xs:numeric?"
            [folds, computes, typing(Typing::Arithmetic)] => modulo(Seq, Seq) -> Seq;
        Negate "op:negate(xs:anyAtomicType?) as xs:numeric?" [folds, typing(Typing::Number)] => negate(Seq) -> Seq;
        Plus "op:plus(xs:anyAtomicType?) as xs:numeric?" [folds, typing(Typing::Number)] => plus(Seq) -> Seq;
        UntypedAsDecimal "op:untyped-as-decimal(xs:anyAtomicType) as xs:anyAtomicType" => untyped_as_decimal(Seq) -> Seq;
        RequireExact "op:require-exact(xs:anyAtomicType) as xs:anyAtomicType" => require_exact(Seq) -> Seq;
        Range "op:range(xs:integer?, xs:integer?) as xs:integer*" [cost(Cost::Nothing)] => range(Seq, Seq) -> Seq;
        IntegerAdd "op:integer-add(xs:integer, xs:integer) as xs:integer" [folds] => integer_add(Int, Int) -> Int;
        IntegerSubtract "op:integer-subtract(xs:integer, xs:integer) as xs:integer" [folds] => integer_subtract(Int, Int) -> Int;
        IntegerMultiply "op:integer-multiply(xs:integer, xs:integer) as xs:integer" [folds] => integer_multiply(Int, Int) -> Int;
        IntegerQuotient "op:integer-quotient(xs:integer, xs:integer) as xs:integer" [folds] => integer_quotient(Int, Int) -> Int;
        IntegerModulo "op:integer-modulo(xs:integer, xs:integer) as xs:integer" [folds] => integer_modulo(Int, Int) -> Int;
        DoubleAdd "op:double-add(xs:double, xs:double) as xs:double" [folds] => double_add(Double, Double) -> Double;
        DoubleSubtract "op:double-subtract(xs:double, xs:double) as xs:double"
            [folds] => double_subtract(Double, Double) -> Double;
        DoubleMultiply "op:double-multiply(xs:double, xs:double) as xs:double"
            [folds] => double_multiply(Double, Double) -> Double;
        DoubleDivide "op:double-divide(xs:double, xs:double) as xs:double" [folds] => double_divide(Double, Double) -> Double;
    }

    casts {
        Cast "op:cast(xs:anyAtomicType*, xs:integer, xs:boolean) as xs:anyAtomicType?"
            [folds, typing(Typing::Cast)] => cast(Seq, Int, Bool) -> Seq;
        Castable "op:castable(xs:anyAtomicType*, xs:integer, xs:boolean) as xs:boolean"
            [folds, fails(Fails::Never)] => castable(Seq, Int, Bool) -> Bool;
        CastQName "op:cast-qname(xs:anyAtomicType*, xs:boolean, xs:string*) as xs:QName?"
            [folds] => cast_qname(Seq, Bool, Seq) -> Seq;
        CastableQName "op:castable-qname(xs:anyAtomicType*, xs:boolean, xs:string*) as xs:boolean" => castable_qname(Seq, Bool, Seq) -> Bool;
        CastList "op:cast-list(xs:anyAtomicType*, xs:integer, xs:boolean) as xs:string*" => cast_list(Seq, Int, Bool) -> Seq;
        CastableList "op:castable-list(xs:anyAtomicType*, xs:integer, xs:boolean) as xs:boolean" => castable_list(Seq, Int, Bool) -> Bool;
        ParseDouble "op:parse-double(xs:string) as xs:double" => parse_double(Str) -> Double;
        ParseInteger "op:parse-integer(xs:string) as xs:integer" => parse_integer(Str) -> Int;
    }

    aggregates {
        Sum1 "fn:sum(xs:anyAtomicType*) as xs:anyAtomicType" [computes] => sum(Seq) -> Seq;
        Sum2 "fn:sum(xs:anyAtomicType*, xs:anyAtomicType?) as xs:anyAtomicType?" [computes] => sum_or(Seq, Seq) -> Seq;
        Avg "fn:avg(xs:anyAtomicType*) as xs:anyAtomicType?" [computes] => average(Seq) -> Seq;
        Min "fn:min(xs:anyAtomicType*) as xs:anyAtomicType?" [collates, computes] => min(Seq) -> Seq;
        Max "fn:max(xs:anyAtomicType*) as xs:anyAtomicType?" [collates, computes] => max(Seq) -> Seq;
        DistinctValues "fn:distinct-values(xs:anyAtomicType*) as xs:anyAtomicType*" [collates] => distinct_values(Seq) -> Seq;
        Probe "op:probe(item(), xs:anyAtomicType*) as item()*"
            [reads(Reads::Position), typing(Typing::Probed)] => probe(Seq, Seq) -> Seq;
    }

    // Rounding, mathematics and numbering.

    numbers {
        Abs "fn:abs(xs:numeric?) as xs:numeric?" [computes, typing(Typing::Number)] => abs(Seq) -> Seq;
        Ceiling "fn:ceiling(xs:numeric?) as xs:numeric?" [computes, typing(Typing::Number)] => ceiling(Seq) -> Seq;
        Floor "fn:floor(xs:numeric?) as xs:numeric?" [computes, typing(Typing::Number)] => floor(Seq) -> Seq;
        Round1 "fn:round(xs:numeric?) as xs:numeric?" [computes, typing(Typing::Number)] => round(Seq) -> Seq;
        Round2 "fn:round(xs:numeric?, xs:integer) as xs:numeric?" [computes, typing(Typing::Number)] => round_to(Seq, Int) -> Seq;
        RoundHalfToEven1 "fn:round-half-to-even(xs:numeric?) as xs:numeric?"
            [computes, typing(Typing::Number)] => round_even(Seq) -> Seq;
        RoundHalfToEven2 "fn:round-half-to-even(xs:numeric?, xs:integer) as xs:numeric?"
            [computes, typing(Typing::Number)] => round_even_to(Seq, Int) -> Seq;
    }

    math {
        Pi "math:pi() as xs:double" => pi() -> Double;
        Pow "math:pow(xs:double?, xs:numeric) as xs:double?" => pow(Seq, Double) -> Seq;
        Atan2 "math:atan2(xs:double, xs:double) as xs:double" => atan2(Double, Double) -> Double;
        Exp "math:exp(xs:double?) as xs:double?" => exp(Seq) -> Seq;
        Exp10 "math:exp10(xs:double?) as xs:double?" => exp10(Seq) -> Seq;
        Log "math:log(xs:double?) as xs:double?" => log(Seq) -> Seq;
        Log10 "math:log10(xs:double?) as xs:double?" => log10(Seq) -> Seq;
        Sqrt "math:sqrt(xs:double?) as xs:double?" => sqrt(Seq) -> Seq;
        Sin "math:sin(xs:double?) as xs:double?" => sin(Seq) -> Seq;
        Cos "math:cos(xs:double?) as xs:double?" => cos(Seq) -> Seq;
        Tan "math:tan(xs:double?) as xs:double?" => tan(Seq) -> Seq;
        Asin "math:asin(xs:double?) as xs:double?" => asin(Seq) -> Seq;
        Acos "math:acos(xs:double?) as xs:double?" => acos(Seq) -> Seq;
        Atan "math:atan(xs:double?) as xs:double?" => atan(Seq) -> Seq;
    }

    format_integer {
        IntegerPicture "op:integer-picture(xs:string) as item()" [cost(Cost::Prepares)] => prepare(Str) -> Seq;
        FormatInteger2 "op:format-integer(xs:integer?, item()) as xs:string" => format_integer(Seq, Seq) -> Str;
        FormatInteger3 "op:format-integer(xs:integer?, item(), xs:string?) as xs:string" => format_integer_in(Seq, Seq, Str) -> Str;
    }

    // Strings, URIs and regular expressions.

    strings {
        Concat "fn:concat(xs:anyAtomicType?, xs:anyAtomicType?, ...) as xs:string" [fails(Fails::Never)] => concat(Rest) -> Str;
        StringJoin1 "fn:string-join(xs:anyAtomicType*) as xs:string" => string_join(Seq) -> Str;
        StringJoin2 "fn:string-join(xs:anyAtomicType*, xs:string) as xs:string" => string_join_with(Seq, Str) -> Str;
        Substring2 "fn:substring(xs:string?, xs:double) as xs:string"
            [fails(Fails::Never)] => substring_from(Str, Double) -> Part;
        Substring3 "fn:substring(xs:string?, xs:double, xs:double) as xs:string"
            [fails(Fails::Never)] => substring(Str, Double, Double) -> Part;
        StringLength "fn:string-length(xs:string?) as xs:integer"
            [of_context_item, fails(Fails::Never)] => string_length(Str) -> Int;
        Contains "fn:contains(xs:string?, xs:string?) as xs:boolean"
            [collates, fails(Fails::Never)] => contains(Str, Str) -> Bool;
        StartsWith "fn:starts-with(xs:string?, xs:string?) as xs:boolean"
            [collates, fails(Fails::Never)] => starts_with(Str, Str) -> Bool;
        EndsWith "fn:ends-with(xs:string?, xs:string?) as xs:boolean"
            [collates, fails(Fails::Never)] => ends_with(Str, Str) -> Bool;
        SubstringBefore "fn:substring-before(xs:string?, xs:string?) as xs:string"
            [collates, fails(Fails::Never)] => substring_before(Str, Str) -> Part;
        SubstringAfter "fn:substring-after(xs:string?, xs:string?) as xs:string"
            [collates, fails(Fails::Never)] => substring_after(Str, Str) -> Part;
        ContainsToken "fn:contains-token(xs:string*, xs:string) as xs:boolean" [collates] => contains_token(Seq, Str) -> Bool;
        Tokenize "fn:tokenize(xs:string?) as xs:string*" => tokenize(Str) -> Seq;
        NormalizeSpace "fn:normalize-space(xs:string?) as xs:string"
            [of_context_item, fails(Fails::Never)] => normalize_space(Str) -> Part;
        UpperCase "fn:upper-case(xs:string?) as xs:string" [fails(Fails::Never)] => upper_case(Str) -> Str;
        LowerCase "fn:lower-case(xs:string?) as xs:string" [fails(Fails::Never)] => lower_case(Str) -> Str;
        Translate "fn:translate(xs:string?, xs:string, xs:string) as xs:string" => translate(Str, Str, Str) -> Str;
        CodepointsToString "fn:codepoints-to-string(xs:integer*) as xs:string" => codepoints_to_string(Seq) -> Str;
        StringToCodepoints "fn:string-to-codepoints(xs:string?) as xs:integer*" => string_to_codepoints(Str) -> Seq;
        Compare "fn:compare(xs:string?, xs:string?) as xs:integer?" [collates] => compare(Seq, Seq) -> Seq;
        CodepointEqual "fn:codepoint-equal(xs:string?, xs:string?) as xs:boolean?" => codepoint_equal(Seq, Seq) -> Seq;
        NormalizeUnicode1 "fn:normalize-unicode(xs:string?) as xs:string" [unicode] => normalize_unicode(Str) -> Str;
        NormalizeUnicode2 "fn:normalize-unicode(xs:string?, xs:string) as xs:string"
            [unicode] => normalize_unicode_to(Str, Str) -> Str;
    }

    uris {
        EncodeForUri "fn:encode-for-uri(xs:string?) as xs:string" => encode_for_uri(Str) -> Str;
        IriToUri "fn:iri-to-uri(xs:string?) as xs:string" => iri_to_uri(Str) -> Str;
        EscapeHtmlUri "fn:escape-html-uri(xs:string?) as xs:string" => escape_html_uri(Str) -> Str;
        ResolveUri "fn:resolve-uri(xs:string?, xs:string) as xs:anyURI?" => resolve_uri(Seq, Str) -> Seq;
    }

    qnames {
        QName "fn:QName(xs:string?, xs:string) as xs:QName" [folds] => qname(Str, Str) -> Seq;
        PrefixFromQName "fn:prefix-from-QName(xs:QName?) as xs:NCName?" => prefix(Seq) -> Seq;
        LocalNameFromQName "fn:local-name-from-QName(xs:QName?) as xs:NCName?" => local_name(Seq) -> Seq;
        NamespaceUriFromQName "fn:namespace-uri-from-QName(xs:QName?) as xs:anyURI?" => namespace_uri(Seq) -> Seq;
    }

    regex {
        Regex "op:regex(xs:string, xs:string) as item()" [regex, cost(Cost::Prepares)] => prepare(Str, Str) -> Seq;
        Matches "op:matches(xs:string?, item()) as xs:boolean" [regex] => matches(Str, Seq) -> Bool;
        Replace "op:replace(xs:string?, item(), xs:string) as xs:string" [regex] => replace(Str, Seq, Str) -> Str;
        TokenizeByRegex "op:tokenize(xs:string?, item()) as xs:string*" [regex] => tokenize(Str, Seq) -> Seq;
        AnalyzeString "op:analyze-string(xs:string?, item()) as element()" [regex, constructs] => analyze_string(Str, Seq) -> Seq;
    }

    format_number {
        NumberPicture "op:number-picture(xs:string, xs:string*) as item()" [cost(Cost::Prepares)] => prepare(Str, Seq) -> Seq;
        DecimalFormat "op:decimal-format(xs:string?, xs:string*, map(*)) as xs:string*" => decimal_format(Seq, Seq, Seq) -> Seq;
        FormatNumber "op:format-number(xs:numeric?, item()) as xs:string" => format_number(Seq, Seq) -> Str;
    }

    // Dates, times and durations.

    dates {
        CurrentDateTime "fn:current-dateTime() as xs:dateTimeStamp" [dates] => current_date_time(Context) -> Seq;
        CurrentDate "fn:current-date() as xs:date" [dates] => current_date(Context) -> Seq;
        CurrentTime "fn:current-time() as xs:time" [dates] => current_time(Context) -> Seq;
        ImplicitTimezone "fn:implicit-timezone() as xs:dayTimeDuration" [dates] => implicit_timezone() -> Seq;
        DateTime "fn:dateTime(xs:date?, xs:time?) as xs:dateTime?" [dates] => date_time(Seq, Seq) -> Seq;
        AdjustDateTimeToTimezone1 "fn:adjust-dateTime-to-timezone(xs:dateTime?) as xs:dateTime?" [dates] => adjust(Seq) -> Seq;
        AdjustDateTimeToTimezone2 "fn:adjust-dateTime-to-timezone(xs:dateTime?, xs:dayTimeDuration?) as xs:dateTime?"
            [dates] => adjust_to(Seq, Seq) -> Seq;
        AdjustDateToTimezone1 "fn:adjust-date-to-timezone(xs:date?) as xs:date?" [dates] => adjust(Seq) -> Seq;
        AdjustDateToTimezone2 "fn:adjust-date-to-timezone(xs:date?, xs:dayTimeDuration?) as xs:date?"
            [dates] => adjust_to(Seq, Seq) -> Seq;
        AdjustTimeToTimezone1 "fn:adjust-time-to-timezone(xs:time?) as xs:time?" [dates] => adjust(Seq) -> Seq;
        AdjustTimeToTimezone2 "fn:adjust-time-to-timezone(xs:time?, xs:dayTimeDuration?) as xs:time?"
            [dates] => adjust_to(Seq, Seq) -> Seq;
        YearFromDateTime "fn:year-from-dateTime(xs:dateTime?) as xs:integer?" => year(Seq) -> Seq;
        MonthFromDateTime "fn:month-from-dateTime(xs:dateTime?) as xs:integer?" => month(Seq) -> Seq;
        DayFromDateTime "fn:day-from-dateTime(xs:dateTime?) as xs:integer?" => day(Seq) -> Seq;
        HoursFromDateTime "fn:hours-from-dateTime(xs:dateTime?) as xs:integer?" => hour(Seq) -> Seq;
        MinutesFromDateTime "fn:minutes-from-dateTime(xs:dateTime?) as xs:integer?" => minute(Seq) -> Seq;
        SecondsFromDateTime "fn:seconds-from-dateTime(xs:dateTime?) as xs:decimal?" => second(Seq) -> Seq;
        TimezoneFromDateTime "fn:timezone-from-dateTime(xs:dateTime?) as xs:dayTimeDuration?" => timezone(Seq) -> Seq;
        YearFromDate "fn:year-from-date(xs:date?) as xs:integer?" => year(Seq) -> Seq;
        MonthFromDate "fn:month-from-date(xs:date?) as xs:integer?" => month(Seq) -> Seq;
        DayFromDate "fn:day-from-date(xs:date?) as xs:integer?" => day(Seq) -> Seq;
        TimezoneFromDate "fn:timezone-from-date(xs:date?) as xs:dayTimeDuration?" => timezone(Seq) -> Seq;
        HoursFromTime "fn:hours-from-time(xs:time?) as xs:integer?" => hour(Seq) -> Seq;
        MinutesFromTime "fn:minutes-from-time(xs:time?) as xs:integer?" => minute(Seq) -> Seq;
        SecondsFromTime "fn:seconds-from-time(xs:time?) as xs:decimal?" => second(Seq) -> Seq;
        TimezoneFromTime "fn:timezone-from-time(xs:time?) as xs:dayTimeDuration?" => timezone(Seq) -> Seq;
        YearsFromDuration "fn:years-from-duration(xs:duration?) as xs:integer?" => years(Seq) -> Seq;
        MonthsFromDuration "fn:months-from-duration(xs:duration?) as xs:integer?" => months(Seq) -> Seq;
        DaysFromDuration "fn:days-from-duration(xs:duration?) as xs:integer?" => days(Seq) -> Seq;
        HoursFromDuration "fn:hours-from-duration(xs:duration?) as xs:integer?" => hours(Seq) -> Seq;
        MinutesFromDuration "fn:minutes-from-duration(xs:duration?) as xs:integer?" => minutes(Seq) -> Seq;
        SecondsFromDuration "fn:seconds-from-duration(xs:duration?) as xs:decimal?" => seconds(Seq) -> Seq;
    }

    ietf_date {
        ParseIetfDate "fn:parse-ietf-date(xs:string?) as xs:dateTime?" [dates] => parse_ietf_date(Seq) -> Seq;
    }

    format_date {
        DatePicture "op:date-picture(xs:string) as item()" [dates, cost(Cost::Prepares)] => prepare(Str) -> Seq;
        FormatDateTime2 "op:format-dateTime(xs:dateTime?, item()) as xs:string?" [dates] => format(Seq, Seq) -> Seq;
        FormatDateTime5 "op:format-dateTime(xs:dateTime?, item(), xs:string?, xs:string?, xs:string?) as xs:string?"
            [dates] => format_for(Seq, Seq, Str, Seq, Str) -> Seq;
        FormatDate2 "op:format-date(xs:date?, item()) as xs:string?" [dates] => format(Seq, Seq) -> Seq;
        FormatDate5 "op:format-date(xs:date?, item(), xs:string?, xs:string?, xs:string?) as xs:string?"
            [dates] => format_for(Seq, Seq, Str, Seq, Str) -> Seq;
        FormatTime2 "op:format-time(xs:time?, item()) as xs:string?" [dates] => format(Seq, Seq) -> Seq;
        FormatTime5 "op:format-time(xs:time?, item(), xs:string?, xs:string?, xs:string?) as xs:string?"
            [dates] => format_for(Seq, Seq, Str, Seq, Str) -> Seq;
    }

    // Functions and operators on nodes, constructors, and documents.

    nodes {
        Name "fn:name(node()?) as xs:string"
            [of_context_item, fails(Fails::Never), reads(Reads::Tag), ignores_values] => name(Seq) -> Str;
        LocalName "fn:local-name(node()?) as xs:string"
            [of_context_item, fails(Fails::Never), reads(Reads::Tag), ignores_values] => local_name(Seq) -> Str;
        NamespaceUri "fn:namespace-uri(node()?) as xs:anyURI"
            [of_context_item, reads(Reads::Tag), ignores_values] => namespace_uri(Seq) -> Seq;
        NodeName "fn:node-name(node()?) as xs:QName?"
            [of_context_item, reads(Reads::Tag), ignores_values] => node_name(Seq) -> Seq;
        Root "fn:root(node()?) as node()?"
            [climbs(Above::Root), of_context_item, reads(Reads::Identity), typing(Typing::Root)] => root(Seq) -> Seq;
        HasChildren "fn:has-children(node()?) as xs:boolean" [of_context_item, ignores_values] => has_children(Seq) -> Bool;
        Nilled "fn:nilled(node()?) as xs:boolean?" [of_context_item, ignores_values] => nilled(Seq) -> Seq;
        GenerateId "fn:generate-id(node()?) as xs:string"
            [of_context_item, shows_identity, reads(Reads::Tag), ignores_values] => generate_id(Seq) -> Str;
        Place "op:place(node()) as xs:integer" [fails(Fails::Never), reads(Reads::Tag), ignores_values] => place(Seq) -> Int;
        Rank "op:rank(node()) as xs:integer" [fails(Fails::Never), ranks, reads(Reads::Tag), ignores_values] => rank(Seq) -> Int;
        Among "op:among(node()*, node()*) as node()*"
            [fails(Fails::Never), reads(Reads::Among), filters, typing(Typing::SortedSubset)] => among(Seq, Seq) -> Seq;
        Innermost "fn:innermost(node()*) as node()*"
            [climbs(Above::Tags), reads(Reads::Identity), filters, typing(Typing::SortedSubset)] => innermost(Seq) -> Seq;
        Outermost "fn:outermost(node()*) as node()*"
            [climbs(Above::Tags), reads(Reads::Identity), filters, typing(Typing::SortedSubset)] => outermost(Seq) -> Seq;
        FirstOfParents "op:first-of-parents(node()*) as node()*"
            [climbs(Above::Tags), reads(Reads::Identity), typing(Typing::SortedSubset)] => first_of_parents(Seq) -> Seq;
        LastOfParents "op:last-of-parents(node()*) as node()*"
            [climbs(Above::Tags), reads(Reads::Identity), typing(Typing::SortedSubset)] => last_of_parents(Seq) -> Seq;
        Lang "fn:lang(xs:string?, node()) as xs:boolean"
            [climbs(Above::Tags), of_context_item, reads(Reads::Tag)] => lang(Str, Seq) -> Bool;
        Path "fn:path(node()?) as xs:string?"
            [climbs(Above::Tags), ranks, reads(Reads::Tag), of_context_item, ignores_values] => path(Seq) -> Seq;
        BaseUri "fn:base-uri(node()?) as xs:anyURI?" [climbs(Above::Anything), of_context_item] => base_uri(Seq) -> Seq;
        BaseUriWithin "op:base-uri(node()?, xs:string?) as xs:anyURI?"
            [climbs(Above::Tags), reads(Reads::Tag)] => base_uri_within(Seq, Str) -> Seq;
        WithBaseUri "op:with-base-uri(item()*, xs:string) as item()*" [constructs, typing(Typing::Same)] => with_base_uri(Seq, Str) -> Seq;
        DocumentUri "fn:document-uri(node()?) as xs:anyURI?" [of_context_item, reads(Reads::Tag)] => document_uri(Seq) -> Seq;
        Line "xsm:line(node()?) as xs:integer?" [of_context_item, reads(Reads::Tag), reads_tag_start] => line(Seq) -> Seq;
        Offset "xsm:offset(node()?) as xs:integer?" [of_context_item, reads(Reads::Tag), reads_tag_start] => offset(Seq) -> Seq;
        EndOffset "xsm:end-offset(node()?) as xs:integer?"
            [of_context_item, reads(Reads::Ends), reads_tag_start] => end_offset(Seq) -> Seq;
        Id "fn:id(xs:string*, node()) as element()*" [climbs(Above::Anything), of_context_item] => id(Seq, Seq) -> Seq;
        ElementWithId "fn:element-with-id(xs:string*, node()) as element()*"
            [climbs(Above::Anything), of_context_item] => id(Seq, Seq) -> Seq;
        Idref "fn:idref(xs:string*, node()) as node()*" [climbs(Above::Anything), of_context_item] => idref(Seq, Seq) -> Seq;
        InScopePrefixes "fn:in-scope-prefixes(element()) as xs:string*" [reads(Reads::Tag)] => in_scope_prefixes(Seq) -> Seq;
        NamespaceUriForPrefix "fn:namespace-uri-for-prefix(xs:string?, element()) as xs:anyURI?"
            [reads(Reads::Tag)] => namespace_uri_for_prefix(Str, Seq) -> Seq;
        ResolveQName "fn:resolve-QName(xs:string?, element()) as xs:QName?" [reads(Reads::Tag)] => resolve_qname(Seq, Seq) -> Seq;
        DocumentOrder "op:document-order(item()*) as item()*"
            [fails(Fails::UnlessNodes), reads(Reads::Identity), filters, typing(Typing::Sorted)] => document_order(Seq) -> Seq;
        Union "op:union(node()*, node()*) as node()*"
            [fails(Fails::UnlessNodes), reads(Reads::Identity), typing(Typing::Union)] => union(Seq, Seq) -> Seq;
        Intersect "op:intersect(node()*, node()*) as node()*"
            [reads(Reads::Identity), filters, typing(Typing::SortedSubset)] => intersect(Seq, Seq) -> Seq;
        Except "op:except(node()*, node()*) as node()*"
            [reads(Reads::Identity), filters, typing(Typing::SortedSubset)] => except(Seq, Seq) -> Seq;
        Is "op:is(node()?, node()?) as xs:boolean?" [fails(Fails::Never), reads(Reads::Tag)] => is(Seq, Seq) -> Seq;
        Precedes "op:precedes(node()?, node()?) as xs:boolean?"
            [fails(Fails::Never), reads(Reads::Tag)] => precedes(Seq, Seq) -> Seq;
        Follows "op:follows(node()?, node()?) as xs:boolean?"
            [fails(Fails::Never), reads(Reads::Tag)] => follows(Seq, Seq) -> Seq;
    }

    constructors {
        // The strings are a prefix and a URI by turns. The empty prefix is the default for elements.
        ElementName "op:element-name(xs:anyAtomicType, xs:string*) as xs:QName" => element_name(Seq, Seq) -> Seq;
        AttributeName "op:attribute-name(xs:anyAtomicType, xs:string*) as xs:QName" => attribute_name(Seq, Seq) -> Seq;
        Attribute "op:attribute(xs:QName, xs:anyAtomicType*) as attribute()" [constructs] => attribute(Seq, Seq) -> Seq;
        Text "op:text(xs:anyAtomicType*) as text()?" [constructs] => text(Seq) -> Seq;
        Comment "op:comment(xs:anyAtomicType*) as comment()" [constructs] => comment(Seq) -> Seq;
        Instruction "op:instruction(xs:anyAtomicType, xs:anyAtomicType*) as processing-instruction()"
            [constructs] => instruction(Seq, Seq) -> Seq;
        Namespace "op:namespace(xs:anyAtomicType?, xs:string?) as namespace-node()" [constructs] => namespace(Seq, Seq) -> Seq;
        Document "op:document(item()*) as document-node()" [constructs] => document(Seq) -> Seq;
        // The flags are `preserve` and `inherit`.
        CopyNamespaces "op:copy-namespaces(item()*, xs:boolean, xs:boolean) as item()*" => copy_namespaces(Seq, Bool, Bool) -> Seq;
    }

    updates {
        Copy "op:copy(item()*) as node()" [constructs] => copy(Seq) -> Seq;
        // The integer is an `Action`, and the strings are the bindings for a new name.
        Update "op:update(xs:integer, item()*, item()*, xs:string*) as item()*"
            [constructs, reads(Reads::Target)] => update(Int, Seq, Seq, Seq) -> Seq;
        CheckedUpdates "op:checked-updates(node()*, item()*) as item()*" => checked(Seq, Seq) -> Seq;
        Updated "op:updated(node(), item()*) as node()*" [constructs] => updated(Seq, Seq) -> Seq;
        UpdatedName "op:updated-name(element(), item()*) as xs:QName" [reads(Reads::TagAndUpdates)] => updated_name(Seq, Seq) -> Seq;
        UpdatedTag "op:updated-tag(element(), item()*) as attribute()*"
            [constructs, reads(Reads::TagAndUpdates)] => updated_tag(Seq, Seq) -> Seq;
        NamespaceNodes "op:namespaces(element()) as namespace-node()*" [constructs, reads(Reads::Tag)] => namespaces(Seq) -> Seq;
        Inserted "op:inserted(item()*) as node()*" [constructs] => inserted(Seq) -> Seq;
    }

    marks {
        StartDocument "op:start-document() as item()" => start_document() -> Seq;
        EndDocument "op:end-document() as item()" => end_document() -> Seq;
        StartString "op:start-string() as item()" => start_string() -> Seq;
        StartList "op:start-list() as item()" => start_list() -> Seq;
        Piece "op:piece(xs:string, xs:string) as item()" => piece(Str, Str) -> Seq;
        EndString "op:end-string() as item()" => end_string() -> Seq;
        StartMap "op:start-map() as item()" => start_map() -> Seq;
        Key "op:key(xs:string) as item()" => key(Str) -> Seq;
        Entry "op:entry(xs:string, item()*) as item()" => entry(Str, Seq) -> Seq;
        EndMap "op:end-map() as item()" => end_map() -> Seq;
    }

    documents {
        Doc "fn:doc(xs:string?) as document-node()?" [opens_file, reads(Reads::Document)] => doc(Context, Seq) -> Seq;
        DocAvailable "fn:doc-available(xs:string?) as xs:boolean" [opens_file] => doc_available(Context, Seq) -> Bool;
        ParseXml "fn:parse-xml(xs:string?) as document-node()?" [constructs] => parse_xml(Context, Seq) -> Seq;
        ParseXmlFragment "fn:parse-xml-fragment(xs:string?) as document-node()?"
            [constructs] => parse_xml_fragment(Context, Seq) -> Seq;
        Serialize1 "fn:serialize(item()*) as xs:string" => serialize(Seq) -> Str;
        Serialize2 "fn:serialize(item()*, item()?) as xs:string" => serialize_with(Seq, Seq) -> Str;
    }

    // Sequences, maps, arrays and JSON.

    sequences {
        Predicate "op:predicate(item()*, xs:integer) as xs:boolean" [ignores_values] => predicate(Seq, Int) -> Bool;
        True "fn:true() as xs:boolean" => true_value() -> Bool;
        False "fn:false() as xs:boolean" => false_value() -> Bool;
        Not "fn:not(item()*) as xs:boolean" [reads(Reads::Tag), ignores_values] => not(Seq) -> Bool;
        IndexOf "fn:index-of(xs:anyAtomicType*, xs:anyAtomicType) as xs:integer*" [collates] => index_of(Seq, Seq) -> Seq;
        InsertBefore "fn:insert-before(item()*, xs:integer, item()*) as item()*" => insert_before(Seq, Int, Seq) -> Seq;
        Remove "fn:remove(item()*, xs:integer) as item()*"
            [reads(Reads::Position), filters, typing(Typing::Fewer)] => remove(Seq, Int) -> Seq;
        Reverse "fn:reverse(item()*) as item()*"
            [reads(Reads::Position), filters, typing(Typing::Reordered)] => reverse(Seq) -> Seq;
        Subsequence2 "fn:subsequence(item()*, xs:double) as item()*"
            [reads(Reads::Position), filters, typing(Typing::Fewer)] => subsequence_from(Seq, Double) -> Seq;
        Subsequence3 "fn:subsequence(item()*, xs:double, xs:double) as item()*"
            [reads(Reads::Position), filters, typing(Typing::Fewer)] => subsequence(Seq, Double, Double) -> Seq;
        Tail "fn:tail(item()*) as item()*" [reads(Reads::Position), filters, typing(Typing::Fewer)] => tail(Seq) -> Seq;
        Unordered "fn:unordered(item()*) as item()*" [reads(Reads::Position), filters] => unordered(Seq) -> Seq;
        ZeroOrOne "fn:zero-or-one(item()*) as item()?" [reads(Reads::Position), filters] => zero_or_one(Seq) -> Seq;
        OneOrMore "fn:one-or-more(item()*) as item()+" [reads(Reads::Position), filters] => one_or_more(Seq) -> Seq;
        ExactlyOne "fn:exactly-one(item()*) as item()" [reads(Reads::Position), filters] => exactly_one(Seq) -> Seq;
        Trace1 "fn:trace(item()*) as item()*" [impure, typing(Typing::Same)] => trace(Seq) -> Seq;
        Trace2 "fn:trace(item()*, xs:string) as item()*" [impure, typing(Typing::Same)] => trace_labelled(Seq, Str) -> Seq;
    }

    sort {
        Sort "fn:sort(item()*) as item()*" [collates, cost(Cost::Builds), typing(Typing::Reordered)] => sort(Seq) -> Seq;
        ArraySort "array:sort(array(*)) as array(*)" [collates] => sort_array(Seq) -> Seq;
        SortBy "op:sort-by(item()*) as item()*" [cost(Cost::Builds)] => sort_by(Seq) -> Seq;
    }

    deep_equal {
        DeepEqual "fn:deep-equal(item()*, item()*) as xs:boolean" [collates] => deep_equal(Seq, Seq) -> Bool;
        DeepEqualBy "op:deep-equal(item()*, item()*, xs:string) as xs:boolean" => deep_equal_by(Seq, Seq, Str) -> Bool;
    }

    collations {
        CollationKey "fn:collation-key(xs:string) as xs:base64Binary" [collates] => binary_key(Str) -> Seq;
        Collated "op:collated(xs:anyAtomicType*, xs:string) as xs:anyAtomicType*" [typing(Typing::Same)] => keys(Seq, Str) -> Seq;
        CollatedByCharacter "op:collated-by-character(xs:anyAtomicType*, xs:string) as xs:anyAtomicType*"
            [typing(Typing::Same)] => keys_by_character(Seq, Str) -> Seq;
        CollatedBeside "op:collated-beside(xs:anyAtomicType, xs:anyAtomicType, xs:string) as xs:anyAtomicType"
            [typing(Typing::Same)] => key_beside(Seq, Seq, Str) -> Seq;
        CollatedExtreme "op:collated-extreme(xs:anyAtomicType*, xs:boolean, xs:string) as xs:anyAtomicType?" => extreme(Seq, Bool, Str) -> Seq;
    }

    lookup {
        Lookup "op:lookup(item()*, xs:anyAtomicType*) as item()*" => lookup(Seq, Seq) -> Seq;
        LookupAll "op:lookup-all(item()*) as item()*" => lookup_all(Seq) -> Seq;
        CallWithKey "op:call(item(), xs:anyAtomicType) as item()*" => call(Seq, Seq) -> Seq;
    }

    maps {
        Map "op:map(item()*...) as map(*)" => construct(Rest) -> Seq;
        MapMerge1 "map:merge(map(*)*) as map(*)" [cost(Cost::Builds)] => merge(Seq) -> Seq;
        MapMerge2 "map:merge(map(*)*, map(*)) as map(*)" [cost(Cost::Builds)] => merge_with(Seq, Seq) -> Seq;
        MapSize "map:size(map(*)) as xs:integer" => size(Seq) -> Int;
        MapKeys "map:keys(map(*)) as xs:anyAtomicType*" => keys(Seq) -> Seq;
        MapContains "map:contains(map(*), xs:anyAtomicType) as xs:boolean" => contains(Seq, Seq) -> Bool;
        MapGet "map:get(map(*), xs:anyAtomicType) as item()*" => get(Seq, Seq) -> Seq;
        MapFind "map:find(item()*, xs:anyAtomicType) as array(*)" => find(Seq, Seq) -> Seq;
        MapPut "map:put(map(*), xs:anyAtomicType, item()*) as map(*)" => put(Seq, Seq, Seq) -> Seq;
        MapEntry "map:entry(xs:anyAtomicType, item()*) as map(*)" => entry(Seq, Seq) -> Seq;
        MapRemove "map:remove(map(*), xs:anyAtomicType*) as map(*)" => remove(Seq, Seq) -> Seq;
    }

    arrays {
        SquareArray "op:square-array(item()*...) as array(*)" => square(Rest) -> Seq;
        CurlyArray "op:curly-array(item()*) as array(*)" [cost(Cost::Builds)] => curly(Seq) -> Seq;
        ArraySize "array:size(array(*)) as xs:integer" => size(Seq) -> Int;
        ArrayGet "array:get(array(*), xs:integer) as item()*" => get(Seq, Int) -> Seq;
        ArrayPut "array:put(array(*), xs:integer, item()*) as array(*)" => put(Seq, Int, Seq) -> Seq;
        ArrayAppend "array:append(array(*), item()*) as array(*)" => append(Seq, Seq) -> Seq;
        ArraySubarray2 "array:subarray(array(*), xs:integer) as array(*)" => subarray_from(Seq, Int) -> Seq;
        ArraySubarray3 "array:subarray(array(*), xs:integer, xs:integer) as array(*)" => subarray(Seq, Int, Int) -> Seq;
        ArrayRemove "array:remove(array(*), xs:integer*) as array(*)" => remove(Seq, Seq) -> Seq;
        ArrayInsertBefore "array:insert-before(array(*), xs:integer, item()*) as array(*)" => insert_before(Seq, Int, Seq) -> Seq;
        ArrayHead "array:head(array(*)) as item()*" => head(Seq) -> Seq;
        ArrayTail "array:tail(array(*)) as array(*)" => tail(Seq) -> Seq;
        ArrayReverse "array:reverse(array(*)) as array(*)" => reverse(Seq) -> Seq;
        ArrayJoin "array:join(array(*)*) as array(*)" [cost(Cost::Builds)] => join(Seq) -> Seq;
        ArrayFlatten "array:flatten(item()*) as item()*" => flatten(Seq) -> Seq;
    }

    to_map {
        ToMap "xsm:to-map(node()?) as item()?" [of_context_item, climbs(Above::Tags)] => to_map(Seq) -> Seq;
    }

    json {
        ParseJson1 "fn:parse-json(xs:string?) as item()?" => parse_json(Seq) -> Seq;
        ParseJson2 "fn:parse-json(xs:string?, map(*)) as item()?" => parse_json_with(Seq, Seq) -> Seq;
        JsonDoc1 "fn:json-doc(xs:string?) as item()?" [opens_file] => json_doc(Context, Seq) -> Seq;
        JsonDoc2 "fn:json-doc(xs:string?, map(*)) as item()?" [opens_file] => json_doc_with(Context, Seq, Seq) -> Seq;
        JsonEscapes "op:json-escapes(xs:string?) as xs:string*" => escapes(Seq) -> Seq;
        JsonToXml1 "fn:json-to-xml(xs:string?) as document-node()?" [constructs] => json_to_xml(Seq) -> Seq;
        JsonToXml2 "fn:json-to-xml(xs:string?, map(*)) as document-node()?" [constructs] => json_to_xml_with(Seq, Seq) -> Seq;
        XmlToJson1 "fn:xml-to-json(node()?) as xs:string?" => xml_to_json(Seq) -> Seq;
        XmlToJson2 "fn:xml-to-json(node()?, map(*)) as xs:string?" => xml_to_json_with(Seq, Seq) -> Seq;
    }

    // Function items, and the loops that take them.

    function_items {
        FunctionName "fn:function-name(function(*)) as xs:QName?" => name(Seq) -> Seq;
        FunctionArity "fn:function-arity(function(*)) as xs:integer" => arity(Seq) -> Int;
        Closure "op:closure(item()*...) as item()" => closure(Rest) -> Seq;
        Partial "op:partial(item(), item(), xs:integer*) as item()" => partial(Seq, Seq, Seq) -> Seq;
        Variadic "op:variadic(item(), xs:integer) as item()" => variadic(Seq, Int) -> Seq;
        FunctionNumber "op:function-number(item()*, xs:integer) as xs:integer" => number(Seq, Int) -> Int;
        AppliedNumber "op:applied-number(item(), array(*)) as xs:integer" => applied_number(Seq, Seq) -> Int;
        Capture "op:capture(item(), xs:integer) as item()*" => capture(Seq, Int) -> Seq;
        AsArgument "op:as-argument(item(), xs:integer, item()*) as item()*" => argument(Seq, Int, Seq) -> Seq;
        AsArguments "op:as-arguments(item(), array(*)) as array(*)" => arguments(Seq, Seq) -> Seq;
        AsResult "op:as-result(item(), item()*) as item()*" => result(Seq, Seq) -> Seq;
        ExpandedName "op:expanded-name(xs:QName) as xs:string" => expanded(Seq) -> Str;
    }

    slots {
        Slots "op:slots(item()*...) as item()" [impure, makes_state] => new(Rest) -> Seq;
        // The same, where no value grows from round to round.
        BoundedSlots "op:bounded-slots(item()*...) as item()" [impure, makes_state] => new(Rest) -> Seq;
        ReadSlot "op:read-slot(item(), xs:integer) as item()*" [impure] => read(Seq, Int) -> Seq;
        StoreSlot "op:store-slot(item(), xs:integer, item()*) as empty-sequence()" [impure] => store(Seq, Int, Seq) -> Seq;
        AppendToSlot "op:append-to-slot(item(), xs:integer, item()*) as empty-sequence()" [impure] => append(Seq, Int, Seq) -> Seq;
        Rounds "op:rounds() as xs:integer*" [impure] => rounds(Context) -> Seq;
        GoOn "op:go-on() as empty-sequence()" [impure] => go_on() -> Seq;
        OutOfRounds "op:out-of-rounds() as none" [impure, typing(Typing::Never)] => out_of_rounds(Context) -> Seq;
    }

    random {
        RandomSeed "op:random-seed(xs:anyAtomicType?) as xs:integer" => seed(Context, Seq) -> Int;
        NextSeed "op:next-seed(xs:integer) as xs:integer" => next(Int) -> Int;
        RandomNumber "op:random-number(xs:integer) as xs:double" => number(Int) -> Double;
        Permute "op:permute(item()*, xs:integer) as item()*" [typing(Typing::Reordered)] => permute(Seq, Int) -> Seq;
    }

    // Errors, and what a run knows beyond its input.

    context {
        External "op:external(xs:string) as item()*" => external(Context, Str) -> Seq;
        RustCall "op:rust(xs:integer, item()*...) as xs:anyAtomicType*" [impure] => rust(Context, Int, Rest) -> Seq;
        IsBound "op:is-bound(xs:string) as xs:boolean" => is_bound(Context, Str) -> Bool;
        DefaultCollation "fn:default-collation() as xs:string" => default_collation() -> Str;
        DefaultLanguage "fn:default-language() as xs:language" => default_language() -> Seq;
        EnvironmentVariable "fn:environment-variable(xs:string) as xs:string?" => environment_variable(Context, Str) -> Seq;
        AvailableEnvironmentVariables "fn:available-environment-variables() as xs:string*" => environment_variables(Context) -> Seq;
    }

    files {
        UnparsedText1 "fn:unparsed-text(xs:string?) as xs:string?" [opens_file] => unparsed_text(Context, Seq) -> Seq;
        UnparsedText2 "fn:unparsed-text(xs:string?, xs:string) as xs:string?"
            [opens_file] => unparsed_text_in(Context, Seq, Str) -> Seq;
        UnparsedTextLines1 "fn:unparsed-text-lines(xs:string?) as xs:string*" [opens_file] => unparsed_lines(Context, Seq) -> Seq;
        UnparsedTextLines2 "fn:unparsed-text-lines(xs:string?, xs:string) as xs:string*"
            [opens_file] => unparsed_lines_in(Context, Seq, Str) -> Seq;
        UnparsedTextAvailable1 "fn:unparsed-text-available(xs:string?) as xs:boolean"
            [opens_file] => text_available(Context, Seq) -> Bool;
        UnparsedTextAvailable2 "fn:unparsed-text-available(xs:string?, xs:string) as xs:boolean"
            [opens_file] => text_available_in(Context, Seq, Str) -> Bool;
    }

    errors {
        Raise "op:raise(xs:string, xs:string) as none" [cost(Cost::Nothing), typing(Typing::Never)] => raise(Str, Str) -> Seq;
        Error0 "fn:error() as none" [cost(Cost::Nothing), reads(Reads::Thrown), typing(Typing::Never)] => error() -> Seq;
        Error1 "fn:error(xs:QName?) as none"
            [cost(Cost::Nothing), reads(Reads::Thrown), typing(Typing::Never)] => error_named(Seq) -> Seq;
        Error2 "fn:error(xs:QName?, xs:string) as none"
            [cost(Cost::Nothing), reads(Reads::Thrown), typing(Typing::Never)] => error_described(Seq, Str) -> Seq;
        Error3 "fn:error(xs:QName?, xs:string, item()*) as none"
            [cost(Cost::Nothing), reads(Reads::Thrown), typing(Typing::Never)] => error_with_value(Seq, Str, Seq) -> Seq;
        Rethrow "op:rethrow(item()) as none" [typing(Typing::Never)] => rethrow(Seq) -> Seq;
        IsOfGlobal "op:is-of-global(item()) as xs:boolean" => is_of_global(Seq) -> Bool;
        ErrorCode "op:error-code(item()) as xs:QName" => error_code(Seq) -> Seq;
        ErrorDescription "op:error-description(item()) as xs:string?" => error_description(Seq) -> Seq;
        ErrorValue "op:error-value(item()) as item()*" => error_value(Seq) -> Seq;
        ErrorModule "op:error-module(item()) as xs:string?" => error_module(Seq) -> Seq;
        ErrorLine "op:error-line(item()) as xs:integer?" => error_line(Seq) -> Seq;
        ErrorColumn "op:error-column(item()) as xs:integer?" => error_column(Seq) -> Seq;
    }

    // What the compiler needs for window clauses and positions, and to choose items and files.

    windows {
        Windows "op:windows(xs:boolean, xs:boolean) as item()" [impure, makes_state] => new(Bool, Bool) -> Seq;
        WindowAdvance "op:window-advance(item(), item()) as xs:integer"
            [impure, feeds_state, reads(Reads::IntoWindow)] => advance(Seq, Seq) -> Int;
        WindowIdle "op:window-idle(item()) as xs:boolean" [impure, reads(Reads::Window)] => is_idle(Seq) -> Bool;
        WindowOpen "op:window-open(item(), xs:boolean) as empty-sequence()"
            [impure, reads(Reads::Window)] => open(Seq, Bool) -> Seq;
        WindowUnclosed "op:window-unclosed(item()) as xs:integer*" [impure, reads(Reads::Window)] => unclosed(Seq) -> Seq;
        WindowClose "op:window-close(item(), xs:integer) as empty-sequence()"
            [impure, reads(Reads::Window)] => close(Seq, Int) -> Seq;
        WindowComplete "op:window-complete(item()) as xs:integer*" [impure, reads(Reads::Window)] => complete(Seq) -> Seq;
        WindowEnd "op:window-end(item(), xs:integer) as xs:integer" [impure, reads(Reads::Window)] => end(Seq, Int) -> Int;
        WindowItem "op:window-item(item(), xs:integer, xs:integer) as item()?"
            [impure, reads(Reads::FromWindow)] => item(Seq, Int, Int) -> Seq;
        WindowItems "op:window-items(item(), xs:integer, xs:integer) as item()+"
            [impure, reads(Reads::FromWindow)] => items(Seq, Int, Int) -> Seq;
    }

    positions {
        Counter "op:counter() as item()" [impure, makes_state] => counter() -> Seq;
        CounterNext "op:next(item()) as xs:integer" [impure] => next(Seq) -> Int;
        Siblings "op:siblings() as item()" [impure, makes_state] => siblings() -> Seq;
        AmongSiblings "op:among-siblings(item(), xs:string*) as xs:integer"
            [impure, feeds_state] => among_siblings(Seq, Seq) -> Int;
        WaitingSiblings "op:waiting-siblings() as item()" [impure, makes_state] => siblings() -> Seq;
        LastSiblings "op:last-siblings(item(), xs:string*, node()) as node()*" [impure] => last_siblings(Seq, Seq, Seq) -> Seq;
        RemainingSiblings "op:remaining-siblings(item()) as node()*" [impure] => remaining_siblings(Seq) -> Seq;
    }

    neighbours {
        Running "op:running(xs:integer) as item()" [impure, makes_state] => running(Int) -> Seq;
        RunningByKey "op:running-by-key(xs:integer) as item()" [impure, makes_state] => running(Int) -> Seq;
        RunningAdd "op:running-add(item(), item()*, item()*) as empty-sequence()"
            [impure, reads(Reads::IntoWindow)] => add(Seq, Seq, Seq) -> Seq;
        SoFar "op:so-far(item(), xs:anyAtomicType*) as item()*" [impure, reads(Reads::FromWindow)] => so_far(Seq, Seq) -> Seq;
        Delay "op:delay(xs:integer) as item()" [impure, makes_state] => delay(Int) -> Seq;
        Wait "op:wait(item(), item()) as empty-sequence()" [impure, reads(Reads::IntoField(0))] => wait(Seq, Seq) -> Seq;
        Follow "op:follow(item(), item()*) as item()*" [impure, reads(Reads::IntoField(1))] => follow(Seq, Seq) -> Seq;
        StillWaiting "op:still-waiting(item()) as item()*" [impure, reads(Reads::FromWindow)] => rest(Seq) -> Seq;
        Latest "op:latest() as item()" [impure, makes_state] => latest() -> Seq;
        IsNew "op:is-new(item(), xs:string) as xs:boolean" [impure, reads(Reads::Value)] => is_new(Seq, Str) -> Bool;
        Stack "op:stack() as item()" [impure, makes_state] => stack() -> Seq;
        Push "op:push(item(), item()*) as empty-sequence()" [impure] => push(Seq, Seq) -> Seq;
        Pop "op:pop(item()) as item()*" [impure] => pop(Seq) -> Seq;
    }

    selection {
        MostWanted "op:most-wanted(xs:anyAtomicType*) as xs:integer" [fails(Fails::Never)] => most_wanted(Seq) -> Int;
        Select "op:select(item()*, item()*) as item()*" [typing(Typing::Selected)] => select(Seq, Seq) -> Seq;
        Locate "op:locate(xs:string?, xs:string) as xs:string?" => locate(Seq, Str) -> Seq;
    }

    // What only stylesheets call. The flag `xslt` comes first.

    xslt {
        CompatibleCompare "op:compatible-compare(item()*, item()*, xs:integer) as xs:boolean" [xslt] => compare(Seq, Seq, Int) -> Bool;
        CompatibleOperand "op:compatible-operand(item()*) as xs:anyAtomicType" [xslt, reads(Reads::Value)] => operand(Seq) -> Seq;
        Promoted "op:promoted(xs:anyAtomicType*, xs:integer) as xs:anyAtomicType*" [xslt] => promoted(Seq, Int) -> Seq;
        IsAbsent "op:is-absent(item()*) as xs:boolean"
            [xslt, folds, fails(Fails::Never), reads(Reads::Tag), ignores_values] => is_absent(Seq) -> Bool;
        SimpleContent "op:simple-content(item()*, xs:string) as xs:string" [xslt] => simple_content(Seq, Str) -> Str;
        RawText "op:raw-text(xs:string) as text()" [xslt, constructs] => raw_text(Str) -> Seq;
        CopyOf "op:copy-of(item()*) as item()*" [xslt, constructs, typing(Typing::Copied)] => copy_of(Seq) -> Seq;
        XslComment "op:xsl-comment(xs:string) as comment()" [xslt, constructs] => comment(Str) -> Seq;
        XslInstruction "op:xsl-instruction(xs:string, xs:string) as processing-instruction()" [xslt, constructs] => instruction(Str, Str) -> Seq;
        XslNamespace "op:xsl-namespace(xs:string, xs:string) as namespace-node()" [xslt, constructs] => namespace(Str, Str) -> Seq;
        XslElementName "op:xsl-element-name(xs:string, xs:string?, xs:string*) as xs:QName" [xslt, folds] => element_name(Str, Seq, Seq) -> Seq;
        XslAttributeName "op:xsl-attribute-name(xs:string, xs:string?, xs:string*) as xs:QName" [xslt, folds] => attribute_name(Str, Seq, Seq) -> Seq;
        XslMap "op:xsl-map(item()*) as map(*)" [xslt, cost(Cost::Builds)] => map(Seq) -> Seq;
        NamespaceAxis "op:namespace-axis(node()) as namespace-node()*" [xslt, reads(Reads::Namespaces)] => namespace_axis(Seq) -> Seq;
        IsVacuous "op:is-vacuous(item()*) as xs:boolean" [xslt] => is_vacuous(Seq) -> Bool;
        Populated "op:populated(item()*) as item()*" [xslt, filters, typing(Typing::Fewer)] => populated(Seq) -> Seq;
        Expanded "op:expanded(xs:string, xs:string, xs:string*, xs:boolean) as xs:string" [xslt, folds] => expanded(Str, Str, Seq, Bool) -> Str;
        Keyword "op:keyword(xs:string, xs:string) as xs:string" [xslt, folds] => keyword(Str, Str) -> Str;
        NameTable "op:name-table(xs:QName*) as item()" [xslt, cost(Cost::Builds)] => name_table(Seq) -> Seq;
        NameNumber "op:name-number(node(), item()) as xs:integer" [xslt, reads(Reads::Tag), ignores_values] => name_number(Seq, Seq) -> Int;
        KindAndName "op:kind-and-name(node()) as xs:string" [xslt, reads(Reads::Tag), ignores_values] => kind_and_name(Seq) -> Str;
        UnparsedEntity "op:unparsed-entity(xs:string, item(), xs:boolean) as xs:string"
            [xslt, reads(Reads::Tag), climbs(Above::Tags)] => unparsed_entity(Str, Seq, Bool) -> Str;
        SortKey "op:sort-key(xs:anyAtomicType*, xs:string) as xs:anyAtomicType?" [xslt] => sort_key(Seq, Str) -> Seq;
        CompositeKey "op:composite-key(xs:anyAtomicType*) as xs:string" [xslt] => composite_key(Seq) -> Str;
        Runs "op:runs(item()*, xs:integer) as item()*" [xslt, typing(Typing::Runs)] => runs(Seq, Int) -> Seq;
        CheckSorted "op:check-sorted(xs:integer*) as empty-sequence()" [xslt] => check_sorted(Seq) -> Seq;
        RegexParts "op:regex-parts(xs:string?, item()) as item()*" [xslt] => parts(Str, Seq) -> Seq;
        FormatNumbers "op:format-numbers(xs:string, xs:anyAtomicType*, xs:string*, xs:boolean) as xs:string"
            [xslt] => format_numbers(Str, Seq, Seq, Bool) -> Str;
        Remembered "op:remembered(node(), xs:integer) as item()?"
            [xslt, remembers, cost(Cost::Nothing), reads(Reads::Tag)] => remembered(Seq, Int) -> Seq;
        RememberIndex "op:remember-index(item()*, node(), xs:integer) as item()"
            [xslt, remembers, cost(Cost::Nothing), reads(Reads::Indexes)] => remember_index(Seq, Seq, Int) -> Seq;
        Keyed "op:keyed(item(), node(), xs:anyAtomicType*) as node()*" [xslt, reads(Reads::Among)] => keyed(Seq, Seq, Seq) -> Seq;
        LastKeyed "op:last-keyed(item(), node(), xs:anyAtomicType) as node()?" [xslt, reads(Reads::Among)] => last_keyed(Seq, Seq, Seq) -> Seq;
        CountKeyed "op:count-keyed(item(), node(), xs:anyAtomicType, node()?) as xs:integer"
            [xslt, reads(Reads::Tag)] => count_keyed(Seq, Seq, Seq, Seq) -> Int;
        BeginAccumulating "op:begin-accumulating(node(), xs:integer) as item()*"
            [xslt, impure, remembers, climbs(Above::Anything)] => begin_accumulating(Seq, Int) -> Seq;
        Accumulate "op:accumulate(node(), xs:integer, xs:boolean, item()*) as empty-sequence()" [xslt, impure] => accumulate(Seq, Int, Bool, Seq) -> Seq;
        Accumulated "op:accumulated(node(), xs:integer, xs:boolean) as item()*"
            [xslt, impure, climbs(Above::Anything)] => accumulated(Seq, Int, Bool) -> Seq;
        IsMissing "op:is-missing(xs:string) as xs:boolean" [xslt, opens_file] => is_missing(Context, Str) -> Bool;
        Message "op:message(item()*) as text()?" [xslt, constructs, writes] => message(Context, Seq) -> Seq;
        Terminate "op:terminate(xs:QName, item()*) as none"
            [xslt, cost(Cost::Nothing), reads(Reads::Thrown), typing(Typing::Never)] => terminate(Seq, Seq) -> Seq;
        ResultDocument "op:result-document(xs:string, xs:string*, item()*) as text()?"
            [xslt, constructs, writes] => result_document(Context, Str, Seq, Seq) -> Seq;
    }
}
