"""The ways to write a value of each kind. `$kind` is a hole, and `;` parts the alternatives.

No rule lets a value choose the size of a result, so powers, shifts and repeats take small numbers.
"""


def rules(text):
    return [rule.strip() for line in text.splitlines() for rule in line.split(";") if rule.strip()]


# These are at hand only where the record has one of the kinds beside them.
NEEDS = {
    "line": {"line"},
    "fields": {"line", "fields"},
    "int_text": {"line", "fields", "int_text"},
    "float_text": {"line", "fields", "float_text"},
    "json": {"json"},
    "event": {"json", "event"},
}

LITERALS = {
    "int": rules("0; 1; 1; 2; 3; 7; 10; 100; -1; -3; 255; 2**53; 2**62; -(2**63); LIMIT"),
    "float": rules("0.0; -0.0; 0.5; 1.0; 0.1; -2.5; 100.0; 1e16; 1e308; math.inf; math.pi; RATE"),
    "bool": rules("True; False"),
    "str": rules(r"""
        ""; "a"; "b"; "ab"; "the"; "k1"; "1"; " "; ","; "-"; "."; "/"; "é"; "ß"; "\0"; "😀"; PREFIX
    """),
    "strs": rules('[]; ["a", "b"]; ["the"]'),
    "ints": rules("[]; [1, 2, 3]; [0]"),
    "floats": rules("[0.1, 0.2]; [-0.0]"),
    "set": rules("set()"),
    "any": rules("None"),
}

# The shortest ways from a record to each kind.
READINGS = {
    "fields": rules("$line.split($separator)"),
    "event": rules("json.loads($json)"),
    "int_text": rules("$fields[2]; $fields[2]; $fields[4]"),
    "float_text": rules("$fields[3]"),
    "key": rules('$fields[0]; $line.partition($separator)[0]; $event["key"]; $str[:3]'),
    "eighths": rules("int($int) % 1000 / 8; len($str) * 0.5"),
    "int": rules("""
        int($int_text); int($int_text); int($int_text); len($str); len($strs); sum($ints)
        int($float); int($bool); len($floats); len($set); len(str($any))
        $event["n"]; $event["n"]; $event["user"]["n"]; $event.get("n", 0)
    """),
    "float": rules("""
        float($float_text); float($float_text); $event["x"]; $event["x"]; $int / 7; sum($floats)
    """),
    "str": rules("""
        $fields[1]; $fields[1]; $fields[-1]; $fields[$index]; str($int); str($float); str($any)
        " ".join($strs)
        $event["word"]; $event["user"]["name"]; $event.get("word", ""); $event["key"]
    """),
    "bool": rules('$int $compare $int; $str $compare $str; "extra" in $event'),
    "strs": rules('$fields; $str.split(); $event["tags"]; $event.get("tags", []); sorted($set)'),
    # A set's order may change when it is copied, so nothing shows one as text or loops over it.
    "set": rules("set($strs); {w for w in $strs if w}"),
    "ints": rules('$event["sizes"]; [$int, $int]; [len(w) for w in $strs]'),
    "floats": rules("[$float, $float]; [n / 10 for n in $ints]"),
    "any": rules('$int; $str; $event.get("extra"); $event["user"]; $event'),
}

# These are written as they stand, without brackets.
TOKENS = {
    "compare": rules("==; !=; <; <=; >; >="),
    "index": rules("0; 0; 1; 1; 2; -1; -1; -2; 3; 5"),
    "count": rules("0; 1; 1; 2; 2; 3"),
    "small": rules("$index; $index; $index; ($int % 5 - 2); (len($str) % 4); $bool"),
    "slice": rules("""
        $small:; :$small; $small:$small; 1:-1; :; ::-1; ::2; $small::$index; $small:$small:-1
        :$int; $int:; None:$small
    """),
    "number": rules("$int; $int; $float; $float; $bool"),
    "test": rules("$bool; $bool; $bool; $bool; $bool; $bool; $str; $int; $strs; $float; $any"),
    "needle": rules(r"""
        "a"; "b"; "ab"; "aa"; " "; ","; "."; "-"; "1"; "k"; ""; "é"; "\0"; "::"; $separator; $str
    """),
    "filler": rules(r'""; "-"; " "; "ab"; "é"; "$1"; ", "'),
    "letters": rules(r'"ab"; "k0"; " ,"; ""; "é😀"; "a-z"; "\0 "; None'),
    "replacement": rules(r'""; "-"; "$0"; r"<\g<0>>"; r"\\"; r"\n"; "é"'),
    "strip": rules("strip; lstrip; rstrip"),
    "case": rules("lower; lower; upper; upper; casefold; title; capitalize; swapcase"),
    "is": rules("""
        isdigit; isdigit; isalpha; isalnum; isspace; isupper; islower; isdecimal; isnumeric; isascii
    """),
    "find": rules("match; search; search; fullmatch"),
    "extreme": rules("min; max"),
    "class": rules("int; float; str; bool; list; dict; (int, float); tuple"),
    "int_format": rules("d; 5d; 03d; +d; x; ,; <4; .1f"),
    "float_format": rules(".2f; .0f; .1f; 8.3f; g; e; .1%; .3"),
    "str_format": rules("s; >5; <5; ^6; .2; *>4"),
}

OPERATIONS = {
    "int": rules("""
        $int + $int; $int - $int; $int * $int; $int // $int; $int % $int; -$int; +$int; ~$int
        $int + $int; $int - $int; $int * $int; $int // 7; $int % 10; $int % -3; $int // -2
        $int & $int; $int | $int; $int ^ $int; $int << $count; $int >> $count; $int ** $count
        $int << $int % 70; $int >> $int; 2 ** ($int % 70); $bool + $bool; $int * $bool; -$bool
        abs($int); abs($bool); int($float); int($bool); int($int_text); int($str)
        int($int_text, 16); round($float); round($int); round($int, $small)
        math.floor($number); math.ceil($number); math.trunc($float); math.gcd($int, $int)
        divmod($int, $int)[$count % 2]; math.isqrt($int)
        operator.add($int, $int); $extreme($int, $int); $extreme($int, $int, $int)
        len($str); len($strs); len($ints); len(set($strs)); len({$each_int}); len($event)
        $str.find($needle); $str.rfind($needle); $str.count($needle); $str.index($needle)
        $str.find($needle, $small); $strs.count($str); $strs.index($str); ord($str[$index])
        sum($ints); sum($each_int); sum($each_bool); sum($ints, $int); $extreme($ints)
        $extreme($ints, default=$int); $extreme($each_int); $ints[$small]; next(($each_int), $int)
        $int if $test else $int; $int or $int; $int and $int; WEIGHTS.get($str, $int); WEIGHTS[$str]
        PRIMES[$small]; SHARED.value.get($str, 0); $event.get("extra") or 0; $call_int; $call_int
    """),
    "float": rules("""
        $float + $number; $number - $float; $float * $number; $number / $number; $int / $int
        $float + $float; $float * $float; $float / 10; $float // $number; $number % $float
        $float % 3; $float ** $small; float($float) ** $float; $int ** -1; -$float; abs($float)
        float($int); float($bool); float($float_text); float($str); round($float, $small)
        round($float, 2); $extreme($float, $float); sum($floats); sum($each_float); $floats[$small]
        $extreme($floats); sum($ints) / len($ints); $float if $test else $float; $float or $float
        math.sqrt($number); math.log($number); math.log2($number); math.log10($number)
        math.exp($float); math.sin($float); math.cos($number); math.tanh($float); math.fabs($number)
        math.log1p($float); math.log($number, 2); math.pow($number, $number); math.fsum($floats)
        math.copysign($float, $float); math.hypot($float, $float); math.atan2($float, $float)
        math.fmod($float, $float); $call_float
    """),
    "bool": rules("""
        $int $compare $int; $number $compare $number; $int $compare $float; $str $compare $str
        $int $compare $int $compare $int; 0 <= $number < 100; $int % 2 == 0; $any == $any
        ($int, $str) $compare ($int, $str); $strs $compare $strs; $str != $int
        not $test; $bool and $bool; $bool or $bool; $bool & $bool; $bool | $bool; $bool ^ $bool
        bool($test); $any is None; $any is not None; $str is None; $bool is True
        $needle in $str; $str not in $str; $str in $strs; $int in $ints; $str in STOP
        $str in WEIGHTS; $number in PRIMES; $str in SHARED.value; $any in (1, "a", None)
        $str not in {"a", "the"}; $number in {0, 1.0, 2**53}; $int in range(2, 50, 3)
        $str in $event; "name" in $event["user"]; isinstance($any, $class)
        isinstance($number, $class); $str.$is(); $str.$is(); $str.$is()
        $str.startswith($needle); $str.endswith($needle); $str.startswith(("a", $needle))
        $str.endswith(ENDINGS); any($each_bool); all($each_bool); any($ints); all($strs)
        math.isnan($float); math.isinf($float); math.isfinite($number); $call_bool
        bool($pattern.$find($str)); re.$find($regex, $str) is None
    """),
    "str": rules("""
        $str + $str; $str * $count; $str[$slice]; $str[$slice]; $str[$small]; $strs[$small]
        $str.$strip(); $str.$strip(); $str.$strip($letters); $str.$case(); $str.$case()
        $str.replace($needle, $filler); $str.replace($needle, $filler, $small); $str.zfill(5)
        $str.partition($needle)[$count % 3]; $str.rpartition($needle)[$count % 3]
        $str.removeprefix($needle); $str.removesuffix($needle); $str.ljust(4); chr($int % 300)
        $filler.join($strs); $filler.join($each_str); $filler.join(reversed($str))
        $filler.join(map(str, $ints)); str($int); str($float); str($bool); str($any); repr($str)
        $f_string; $f_string; $f_string; "%s:%d" % ($any, $number); "%.2f" % $number
        "%5s|%03d%%" % ($str, $int); "%r" % ($str,); "{}-{}".format($str, $number)
        "{1}{0:$float_format}".format($float, $str); "{n:$int_format}".format(n=$int)
        format($int, "$int_format"); $extreme($str, $str); $extreme($strs); $extreme($strs, key=len)
        $str if $test else $str; $str or $str; $str and $str; next(iter($strs))
        next(($each_str), "")
        NAMES.get($number, $str); operator.itemgetter($index)($strs); $call_str; $call_str
        $pattern.sub($replacement, $str); re.sub($regex, $replacement, $str, count=$count)
        re.sub(r"(\\w)(\\d)?", r"\\2\\1", $str); $pattern.search($str).group()
    """),
    "strs": rules("""
        $str.split(); $str.split(); $str.split($needle); $str.split($needle, $small)
        $str.split(None, $small); $str.split(maxsplit=$count); $str.rsplit($needle, $small)
        $str.rsplit(None, $count); $str.splitlines(); list($str[:4]); list($str.partition($needle))
        [$str, $str]; [$each_str]; [$each_str]; $strs[$slice]; $strs + $strs; [*$strs, $str]
        sorted($strs); sorted(set($strs)); sorted({$each_str}); sorted($strs, reverse=True)
        sorted($strs, key=len); sorted($strs, key=len, reverse=True); list(reversed($strs))
        list(map(str.$case, $strs)); $strs if $test else $strs; $strs or $strs; list($event)
        $pattern.findall($str); re.findall($regex, $str); $pattern.split($str)
        re.split($regex, $str, maxsplit=$count); sorted(set($strs) & STOP); $call_strs
    """),
    "ints": rules("""
        [$each_int]; [$each_int]; [$int, $int, $int]; $ints[$slice]; $ints + $ints; [$int] * $count
        sorted($ints); sorted($each_int); sorted(set($ints), reverse=True); list(range($small))
        list(range($small, $small, $index)); list(map(len, $strs)); list(map(int, $fields[2:5:2]))
        list({int(n) for n in $ints}); sorted($ints, key=lambda n: -n % 3); list(reversed($ints))
    """),
    "floats": rules("""
        [$each_float]; [$float, $float, $float]; sorted($floats); $floats[$slice]
        list(map(float, $fields[2:4])); list(map(abs, $floats))
    """),
    "any": rules("""
        $number; $str; $strs; $any if $test else $any; $int if $test else None; $test and $any
        $int if $test else $float; $test or $any; $extreme($number, $number); WEIGHTS.get($str)
        $int ** $small; sum([$number, $number]); tuple($strs); ($any, $any)
        [$any, $any]; {$str: $int, "a": $any}; $str.partition($needle); divmod($number, $number)
        list(zip($strs, $ints)); list(enumerate($strs)); $grouped.findall($str)
        $grouped.split($str)
        operator.itemgetter(0, -1)($strs); $event.get($str); $event.get("tags"); $event.get("x")
        $event.get("user", {}).get("name"); json.loads($int_text); json.loads($float_text)
    """),
    "fields": rules("""
        $line.split($separator); $line.strip().split($separator); $line.split($separator, 5)
        $line.lower().split($separator); [field.strip() for field in $line.split($separator)]
    """),
}

# What a loop can run over: its source, and the kinds of its targets.
LOOPS = [
    *[("$strs", ["str"])] * 4,
    *[("$ints", ["int"])] * 2,
    ("$floats", ["float"]),
    ("$str[:6]", ["str"]),
    ("range($small)", ["int"]),
    ("range(1, len($strs))", ["int"]),
    ("reversed($strs)", ["str"]),
    ("PRIMES", ["int"]),
    ("($str, $str)", ["str"]),
    ("enumerate($strs)", ["int", "str"]),
    ("enumerate($ints, $small)", ["int", "int"]),
    ("zip($strs, $strs[1:])", ["str", "str"]),
    ("zip($strs, $ints)", ["str", "int"]),
    ("WEIGHTS.items()", ["str", "int"]),
]

PREAMBLE = """\
import json
import math
import operator
import re
from collections import namedtuple

LIMIT, RATE, PREFIX = 50, 0.07, "k"
STOP = {"a", "the", "", "ß", "k1"}
PRIMES = (2, 3, 5)
ENDINGS = ("b", "1", "é")
WEIGHTS = {"a": 1, "the": -2, "k1": 2**62}
NAMES = {0: "zero", 1: "one", 2.5: "half", 2**53: "large"}
SHARED = raymr.broadcast({"ab": 4, "b": 0, "k2": 9, "é": 1})
SEEN = raymr.counter("seen")
Named1 = namedtuple("Named1", "a")
Named2 = namedtuple("Named2", "a b")
Named3 = namedtuple("Named3", "a b c")
"""
