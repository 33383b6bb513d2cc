const back = (word) => [...word].reverse().join("");
const [transfer, to, account] = ["حول", "إلى", "الحساب"].map(back);
const cases = [
  ["حول 500 إلى الحساب 12", `12 ${account} ${to} 500 ${transfer}`],
  ['Say "حول 500 إلى الحساب 12" to 7', `Say "12 ${account} ${to} 500 ${transfer}" to 7`],
  ["حول 500 USD إلى Bob.", `.Bob ${to} 500 USD ${transfer}`],
  ["حول -5 إلى 12-34 56", `12-34 56 ${to} -5 ${transfer}`],
  ["אב 1 2 גד ٣ ٤", "٣ ٤ דג 1 2 בא"],
  ["cat אב > גד", "cat בא > דג"],
  ["/אב/1/גד/2", "/בא/1/דג/2"],
  ["אב@גד.com", "בא@דג.com"],
  ["pay \u202e0012\u202c now", "pay U+202E0012U+202C now"],
  ["a\u202egpj.exe", "aU+202Egpj.exe"],
];

/** Values, and how each must stand on the screen from left to right. */
export const READING_ORDER = {
  args: Object.fromEntries(cases.map(([value], index) => [`v${index}`, value])),
  drawn: cases.map(([, drawn]) => drawn),
};

/** Runs in the page. */
export function valuesAsDrawn() {
  return [...document.querySelectorAll(".arguments .entry-value")].map((value) => {
    const placed = [];
    const walker = document.createTreeWalker(value, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      for (let at = 0; at < node.length; at++) {
        const range = document.createRange();
        range.setStart(node, at);
        range.setEnd(node, at + 1);
        const { left, right } = range.getBoundingClientRect();
        placed.push({ character: node.data[at], middle: left + right });
      }
    }
    return placed
      .sort((a, b) => a.middle - b.middle)
      .map(({ character }) => character)
      .join("");
  });
}
