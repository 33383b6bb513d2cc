import { expect, test } from "vitest";
import { printable, printableJson, printableLines } from "../../dist/internals/visible.js";

test.each([
  "Привет, как дела? Оса и сахар, т.е. А.С. Пушкин",
  "сахар.рф, почта@пример.рф, яндекс.ru, ru.wikipedia.org/wiki/Оса",
  "IT-отдел прислал SMSки с iPhoneом",
  String.raw`print("\nоса\tПривет")`,
  "Καλημέρα, ο κόσμος. 5 μm, 10 kΩ, Δt, TNFα",
  "山田\u3000太郎さんのiPhoneとＰＣ",
  "café Zürich Việt Nam ılık münchen.de cafe\u0301",
  "Prix\u00a0: 1\u202f000\u00a0€",
  "می\u200cخواهم",
  "👨‍👩‍👧‍👦 👩🏽‍💻 ❤️ ☺︎ 🏳️‍🌈 🇯🇵 #️⃣ 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
  'Send "שלום"\u200e to 5',
])("ordinary text prints as it is: %s", (text) => {
  expect(printable(text)).toBe(text);
});

test.each([
  ["p\u0430ypal.com", "p<U+0430>ypal.com"],
  ["Pay P\u0430yPal now", "Pay P<U+0430>yPal now"],
  ["g\u03bfogle", "g<U+03BF>ogle"],
  ["Amaz\u043en and Nik\u0435", "Amaz<U+043E>n and Nik<U+0435>"],
  ["https://\u0430\u0440\u0435.com/x", "https://<U+0430><U+0440><U+0435>.com/x"],
  ["\u0430\u0441\u0435@bank.com", "<U+0430><U+0441><U+0435>@bank.com"],
  ["\u0445\u0443.\u0441\u043e", "<U+0445><U+0443>.<U+0441><U+043E>"],
  ["Сберб\u0061нк", "Сберб<U+0061>нк"],
  ["m\u0131crosoft.com", "m<U+0131>crosoft.com"],
  ["\u{1d5c9}aypal", "<U+1D5C9>aypal"],
  ["bank.com\u2215login.example", "bank.com<U+2215>login.example"],
  ["pay\u200dpal a\ufe0f 1\ufe0f", "pay<U+200D>pal a<U+FE0F> 1<U+FE0F>"],
  ["😀\ufe0f\ufe0f\u{e0101}", "😀\ufe0f<U+FE0F><U+E0101>"],
  ["🏴\u{e0068}\u{e0069}\u{e007f}", "🏴<U+E0068><U+E0069><U+E007F>"],
  ["ls\u3000# ; rm\u00a0x", "ls<U+3000># ; rm<U+00A0>x"],
  ["a\u202eb\u200e\r\x1b", "a<U+202E>b<U+200E><U+000D><U+001B>"],
])("what could mislead is spelled out: %#", (text, shown) => {
  expect(printable(text)).toBe(shown);
});

test("CRLF is a line break, and a lone CR is not", () => {
  expect(printableLines("a\r\nb\rc")).toBe("a\nb<U+000D>c");
});

test("any text keeps its JSON value, and no control or override gets through", () => {
  const alphabet = [...'apn1.@ \\"#аоПאح😀\u200d\u200e\ufe0f\u202e\u2066\u3000\r\n\x1b\x9b\u{e0041}\ud800'];
  let seed = 16;
  const pick = () => {
    seed = (seed * 48271) % 2147483647;
    return alphabet[seed % alphabet.length];
  };
  for (let round = 0; round < 3000; round++) {
    const text = Array.from({ length: 12 }, pick).join("");
    const json = printableJson(JSON.stringify(text));
    expect(JSON.parse(json)).toBe(text);
    expect(json + printable(text)).not.toMatch(/[\p{Cc}\p{Cs}\u202e\u2066\u{e0041}]/u);
  }
});
