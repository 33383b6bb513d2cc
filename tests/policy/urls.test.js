import { expect, test } from "vitest";
import { toolChecker } from "./support.js";

// These tests only classify text. Nothing is looked up or connected to.
function reasonsFor(allowedDomains, more = {}) {
  const check = toolChecker({ risk: "read", urls: ["url"], allowedDomains, ...more });
  return (url) => check({ url }).reason;
}

test.each([
  ["https://example.com/a?b#c", "allowed"],
  ["HTTP://EXAMPLE.COM.:8080", "allowed"],
  ["https://a.b.example.org", "allowed"],
  ["https://xn--bcher-kva.example", "allowed"],
  ["https://www.example.com", "domain_not_allowed"],
  ["https://example.org", "domain_not_allowed"],
  ["https://notexample.org", "domain_not_allowed"],
  ["https://example.com.other.test", "domain_not_allowed"],
  ["https://other.test\\@example.com", "domain_not_allowed"],
  [["https://example.com", "https://other.test"], "domain_not_allowed"],
  ["https://user:word@example.com", "invalid_url"],
  ["https://.example.org", "invalid_url"],
  ["ftp://example.com", "invalid_url"],
  ["file:///a", "invalid_url"],
  ["example.com", "invalid_url"],
  [undefined, "invalid_url"],
])("%s gives %s", (url, reason) => {
  expect(reasonsFor(["Example.com", "*.example.org", "bücher.example"])(url)).toBe(reason);
});

test("local and private hosts are refused in every spelling, even when listed", () => {
  const hosts = `localhost LOCALHOST. app.localhost printer.local db.internal intranet
    127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 １２７.０.０.１ 127.0.0.1. 0 10.0.0.1 100.64.0.1 169.254.0.1
    172.31.255.255 192.0.0.8 192.168.0.1 198.19.0.1 224.0.0.1 255.255.255.255
    [::] [::1] [::ffff:127.0.0.1] [::ffff:8.8.8.8] [::10.0.0.1] [64:ff9b::10.0.0.1] [2002:a00:1::] [2001::1]
    [2001:db8::1] [fd00::1] [fe80::1] [ff02::1]`.split(/\s+/);
  const reasonFor = reasonsFor(["*", "localhost"]);
  expect(hosts.filter((host) => reasonFor(`http://${host}/`) !== "address_not_public")).toEqual([]);
});

test("public addresses pass", () => {
  const hosts = [
    "8.8.8.8",
    "172.32.0.0",
    "192.0.0.9",
    "[2001:3::1]",
    "[2620:4f:8000::1]",
    "[64:ff9b::8.8.8.8]",
  ];
  const reasonFor = reasonsFor(["*"]);
  expect(hosts.filter((host) => reasonFor(`http://${host}/`) !== "allowed")).toEqual([]);
});

test("conditions judge the URL as the server will read it", () => {
  const reasonFor = reasonsFor(["example.com"], {
    allow: { url: { not: { glob: "https://example.com/admin/**" } } },
  });
  expect(reasonFor("https://example.com/admin/../docs")).toBe("allowed");
  for (const rest of [
    "/docs/../admin/a",
    "/docs/%2e%2e/admin/a",
    "/%61dmin/a",
    ".:443/admin/a",
    "/admin/a?b=/../",
    "/admin//a",
  ]) {
    expect(reasonFor(`https://EXAMPLE.com${rest}`), rest).toBe("condition_failed");
  }
});
