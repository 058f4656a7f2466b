// The right values here are those of expr 1.17.8, sprig 3.3.0 and evilmonkeyinc/jsonpath 0.8.1, which Argo 4.1.2 links.
import { expect, test } from 'vitest';
import { evaluateExpression } from './expression.ts';
import { LazyMap } from './values.ts';

const doc = JSON.stringify({
  s: [
    { n: 'a', v: 1, l: [1, 2], t: true },
    { n: 'b', v: 2, l: [3], z: null, t: false },
    { n: 'c', v: '3', l: [] },
  ],
  m: { b: { v: 5 }, a: { v: 6 } },
  e: 'hé',
  k: 2,
});
const context = { variables: LazyMap.of([['doc', doc]]), now: 0, seed: 'seed' };

const table = String.raw`
  [date("2024-01-02").Weekday().String(), string(date("2024-01-02").Month()), date("2024-03-02").Month(), int(date("2024-01-07").Weekday())]
    → ["Tuesday","January",3,0]
  let d = date("2021-01-03T04:05:06.123456789+02:00"); [d.Nanosecond(), d.UnixMicro(), d.UnixNano(), d.ISOWeek(), d.IsZero(), string(d)]
    → [123456789,1609639506123456,1609639506123456789,2020,false,"2021-01-03 04:05:06.123456789 +0200 +0200"]
  let d = date("1969-12-31T23:59:59.5Z"); [d.Unix(), d.UnixMilli(), d.Round(duration("1s")), d.Truncate(duration("168h"))]
    → [-1,-500,"1970-01-01T00:00:00Z","1969-12-29T00:00:00Z"]
  let d = date("2024-07-04T12:00:00Z").In(timezone("America/New_York")); [d.Zone(), d.IsDST(), d.Location().String(), d.Local()]
    → ["EDT",true,"America/New_York","2024-07-04T12:00:00Z"]
  map(["Europe/Zurich", "Asia/Tokyo", "Asia/Dubai", "Asia/Kathmandu", "Europe/London"], date("2024-01-02").In(timezone(#)).Format("MST"))
    → ["CET","JST","+04","+0545","GMT"]
  [date("2024-01-02").Compare(date("2024-01-03")), date("2024-01-02").Add(duration("1ns")).After(date("2024-01-02"))]
    → [-1,true]
  [date("0001-01-01").IsZero(), date("2024-01-02").Sub(date("1024-01-02"))]
    → [true,9223372036854775807]
  date("2024-02-09T01:02:03.04+05:30").Format("__2 -07:00:00 Z070000 -07 .000000 ,99")
    →  40 +05:30:00 +053000 +05 .040000 ,04
  map([["Mon, 02 Jan 2006 15:04:05 CET", "Mon, 02 Jan 2006 15:04:05 MST"], ["2024   060", "2006 002"], ["1:2:3.5", "3:4:5"]], string(date(#[0], #[1])))
    → ["2006-01-02 15:04:05 +0000 CET","2024-02-29 00:00:00 +0000 UTC","0000-01-01 01:02:03.5 +0000 UTC"]
  string(date(timezone("Europe/Zurich"), "2024-07-01 12:00:00"))
    → 2024-07-01 12:00:00 +0200 CEST
  let d = duration("-1h2m3.500000004s"); [d.Nanoseconds(), d.Microseconds(), d.Abs().String(), d.Round(duration("1s")).String(), d.Truncate(duration("1m")).String()]
    → [-3723500000004,-3723500000,"1h2m3.500000004s","-1h2m4s","-1h2m0s"]
  [duration("2000h1ns").Nanoseconds(), int(duration("1h")), duration("1h") * 1.5, duration("90m").Hours()]
    → [7200000000000001,3600000000000,5400000000000,1.5]
  map(["2h10m", "1h", "-49h", "9000h", "1s"], sprig.durationRound(#))
    → ["2h","60m","2d","1y","0s"]
  [sprig.htmlDateInZone(0, "America/Lima"), sprig.must_date_modify("-1h", date("2024-01-02"))]
    → ["1969-12-31","2024-01-01T23:00:00Z"]
  map(["1.5", "-.5", "010", "08", "0x1f", "1_000", "1e3", " 1", "9223372036854775808", true, 2.9], sprig.int(#))
    → [1,0,8,0,31,1000,0,0,0,1,2]
  [sprig.float64("1_000"), sprig.toDecimal("0777"), sprig.toDecimal(18), sprig.biggest(1, "7"), sprig.add()]
    → [1000,511,0,7,0]
  [sprig.add1f(0.1), sprig.subf(0.3, 0.1), sprig.mulf(1.1, 1.1, 1.1), sprig.divf(2, 3), sprig.divf(-1e-7, 3), sprig.addf(1e17, 0.5)]
    → [1.1,0.2,1.331,0.6666666666666667,-3.33333333e-8,100000000000000000]
  [sprig.round(-1.2, 0), sprig.round(1.25, 1), sprig.round(1.26, 1, 0.7), sprig.round(1250, -2), ceil(-0.4)]
    → [-2,1.3,1.2,1300,-0]
  ["héllo"[:3], indexOf("héllo", "l"), lastIndexOf("éé", "é"), sprig.trunc(2, "éa"), sprig.substr(0, 4, "😀x"), sprig.abbrev(5, "éééé")]
    → ["hé",3,2,"é","😀","é..."]
  "héllo"[2:]
    → �llo
  [upper("straße"), lower("ΟΔΟΣ"), trim("\u0085a\ufeff") == "a\ufeff", trim("😀a😀", "😀"), sprig.title("a_b c-d é¿e")]
    → ["STRAßE","οδοσ",true,"a","A_b C-D É¿e"]
  [replace("ab", "", "-"), replace("ab", "", "-", 2), sprig.replace("", "-", "é"), replace("aaa", "a", "b", 0)]
    → ["-a-b-","-a-b","-é-","aaa"]
  sprig.quote("a\u0001\t\"é\u00a0")
    → "a\x01\t\"é\u00a0"
  map(["HTTPServer2xx", "Bld4Floor3rd", "http2", "a.B c", "_a__B"], sprig.snakecase(#))
    → ["http_server_2xx","bld4_floor_3rd","http2","a.b_c","_a__b"]
  map(["http_server", "_a__b", "GOLANG_IS_great", "aB-c"], sprig.camelcase(#))
    → ["HttpServer","_A_B","GolangIsGreat","ABC"]
  [sprig.swapcase("Ab c"), sprig.initials(" First  try"), sprig.trimall("$", "$5"), sprig.hello(), sprig.osBase("a/b"), sprig.osIsAbs("a")]
    → ["aB C","Ft","5","Hello!","b",false]
  map([0, 5, 12], sprig.abbrevboth(#, 10, "abcdefghijklmno"))
    → ["abcdefg...","...fghi...","...ijklmno"]
  [sprig.wrap(5, "ab cd  efghijk l"), sprig.wrapWith(4, "|", "ab cdefgh i")]
    → ["ab cd\nefghijk\nl","ab|cdef|gh i"]
  [sprig.b32enc("é!"), sprig.b32dec("MFRGG==="), sprig.adler32sum("Wikipedia"), sprig.fromJson("{") ?? "none"]
    → ["YOUSC===","abc","300286872","none"]
  sprig.decryptAES("secret", "hW7+Rt2pWZ8gmoBpCeOcjIowzTao7HK9dkppnLGcHL8=")
    → hello
  sprig.decryptAES("a", sprig.encryptAES("a", "sixteen bytes: é"))
    → sixteen bytes: é
  map([1, 1.5, "a", nil, [], {}, now(), duration("1s")], sprig.typeOf(#) + "/" + sprig.kindOf(#))
    → ["int/int","float64/float64","string/string","\u003cnil\u003e/invalid","[]interface {}/slice","map[string]interface {}/map","time.Time/struct","time.Duration/int64"]
  [sprig.typeIs("int", 1), sprig.typeIsLike("semver.Version", sprig.semver("1")), sprig.has(1.0, [1]), sprig.deepEqual([1], [1])]
    → [true,true,false,true]
  [sprig.mustAppend([1], 2), sprig.mustSlice(1..4, "1", 3), sprig.tuple(1), sprig.toStrings(1), sprig.sortAlpha([2, nil, 10]), sprig.get({a: nil}, "a")]
    → [[1,2],[2,3],[1],["1"],["10","2"],null]
  let a = {x: {y: 1}}; let b = sprig.deepCopy(a); sprig.set(a.x, "z", 2); sprig.unset(a.x, "y"); sprig.merge(a, {n: nil, m: 0}); [a, b]
    → [{"m":0,"x":{"z":2}},{"x":{"y":1}}]
  [{a: 1, a: 2}, sprig.dict("a", 1, "a", 2), groupBy(1..3, # % 2)[1], 1 in groupBy(1..3, # % 2)]
    → [{"a":1},{"a":2},[1,3],true]
  sprig.urlParse("HTTPS://u:p%40@H.com:443/a%20b/../c?x=%20#f%21")
    → {"fragment":"f!","host":"H.com:443","hostname":"H.com","opaque":"","path":"/a b/../c","query":"x=%20","scheme":"https","userinfo":"u:p%40"}
  map(["mailto:a@b", "//[::1]:80", "a/b?", "s3://b"], sprig.urlParse(#)) | map([.opaque, .hostname, .path])
    → [["a@b","",""],["","::1",""],["","","a/b"],["","b",""]]
  [sprig.urlJoin({scheme: "http", userinfo: "u:p%40", host: "h", path: "a b/é", query: "q=1", fragment: "f g"}), sprig.urlJoin({path: "a:b"})]
    → ["http://u:p%40@h/a%20b/%C3%A9?q=1#f%20g","./a:b"]
  let v = sprig.semver("v1.2-rc.1+b"); [v, v.Major(), v.Minor(), v.Patch(), v.Prerelease(), v.Metadata(), v.Original()]
    → ["1.2.0-rc.1+b",1,2,0,"rc.1","b","v1.2-rc.1+b"]
  let v = sprig.semver("1.2.3-a"); [v.IncPatch(), v.IncMinor(), v.IncMajor(), v.SetPrerelease(""), v.SetMetadata("x"), v.LessThan(sprig.semver("1.2.3"))]
    → ["1.2.3","1.3.0","2.0.0","1.2.3","1.2.3-a+x",true]
  map(["1.0.0-1", "1.0.0-a", "1.0.0-a.2", "1.0.0-a.10", "1.0.0-a.b", "1.0.0+x"], sprig.semver(#).Compare(sprig.semver("1.0.0-a.10")))
    → [-1,-1,-1,0,1,1]
  filter(["1.2", "=1.2.3", "!=1.2", "!=1.3", ">1", ">1.1", ">1.2", "<=1", "<1.2.4", "~1", "~1.1", "^1.0.5", "^0", "*", "1.x", "1 - 1.2", ">=1, <1.2 || 1.2.3"], sprig.semverCompare(#, "v1.2.3"))
    → ["1.2","=1.2.3","!=1.3","\u003e1.1","\u003c=1","\u003c1.2.4","~1","^1.0.5","*","1.x","1 - 1.2","\u003e=1, \u003c1.2 || 1.2.3"]
  filter(["^0.2.1", "^0.1", "^0.0.3", "^0.x", "~0.2.4", "^*"], sprig.semverCompare(#, "0.2.3"))
    → ["^0.2.1","^0.x"]
  filter([">=1.20", ">=1.20-0", ">=1.20-0 <2", "*", "<2 || >3-0"], sprig.semverCompare(#, "v1.29.4-eks-036c24b"))
    → ["\u003e=1.20-0","\u003e=1.20-0 \u003c2"]
  jsonpath(doc, "$.s[*].l[*]")
    → [[1,2],[3],[]]
  map(["$.s[?(@.n=='a')][0].v", "$.s[1:][0].n", "$.s[2,0][1].n", "$.s[*].l[0]", "$.s[:2].l[1:]"], jsonpath(doc, #))
    → [1,"b","a",[1,3],[[2],[]]]
  map(["$.s[*].z", "$.s[1]['z','n','none']", "$.m.*", "$.s[::-1].n", "$.s[::2].n", "$.s[(@.length-1)].n"], jsonpath(doc, #))
    → [[],[null,"b"],[{"v":6},{"v":5}],["c","b","a"],["a","c"],"c"]
  map(["$.length", "$.e.length", "$.s[*].l.length", "$..v", "$..l", "$.m..", "$.s..[0].n"], jsonpath(doc, #))
    → [4,3,[2,1,0],[6,5,1,2,"3"],[1,2,3],[{"a":{"v":6},"b":{"v":5}},{"v":6},6,{"v":5},5],["a"]]
  map(["@.v > 1", "@.v == '3'", "@.v == $.k", "@.z == null", "@.z != 1", "@.l", "!@.t", "@.l.length * 2 > 2"], jsonpath(doc, "$.s[?(" + # + ")].n"))
    → [["b"],["c"],["b"],["b"],["b"],["a","b"],["b"],["a"]]
  map(["@.n =~ '^[ab]'", "@.v in [2,4]", "@.none not in [1]", "@.n == 'a' || @.none == 1", "@.t || (@.v == 2 && @.n != 'c')"], jsonpath(doc, "$.s[?(" + # + ")].n"))
    → [["a","b"],["b"],["a","b","c"],[],["a","b"]]
`;

const rows = [...table.matchAll(/^ +(.+)\n +→ (.*)$/gm)].map(([, source, result]) => [source, result]);

test.each(rows)('%s', (source, result) => {
  expect(evaluateExpression(source, context)).toBe(result);
});
