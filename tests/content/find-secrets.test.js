import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findSecrets, isSecretField } from "../../dist/internals/policy.js";
import { madeUp, madeUpJwt, madeUpPem, pemMarker } from "./made-up.js";

const HANDLE = `<SECRET:password:${"0a".repeat(16)}>`;
const SEEDED = { seed: 5, numRuns: 500 };
const value = madeUp(24);
const weak = ["hunter", 2].join("");
const word = ["sword", "fish"].join("");
const secretsIn = (text) => findSecrets(text).map(({ start, end }) => text.slice(start, end));
const masked = (text) =>
  findSecrets(text).reduceRight(
    (rest, { start, end }) => rest.slice(0, start) + HANDLE + rest.slice(end),
    text,
  );
const escaped = (text) => JSON.stringify(text).slice(1, -1);

describe("families", () => {
  const prefixes =
    "sk- sk-ant-api03- sk_live_ whsec_ ghp_ github_pat_ glpat- xoxb- xapp- AIza GOCSPX- ya29. npm_ pypi- hf_ gsk_ xai- pplx- tvly- lsv2_pt_ shpat_ dop_v1_ lin_api_ ntn_ hvs. dckr_pat_";
  const keys = [
    ...prefixes.split(" ").map((prefix) => [prefix, prefix + madeUp(64, prefix)]),
    ["AWS", `AKIA${madeUp(16).toUpperCase()}`],
    ["SendGrid", ["SG", madeUp(22), madeUp(43)].join(".")],
  ];
  test.each(keys)("finds a %s key, but not inside a word", (_, key) => {
    for (const before of ["", "use ", "a\\n", "q%3D", "\u001b[32m"]) {
      const start = before.length;
      expect(findSecrets(`${before}${key}. Then`)).toEqual([
        { start, end: start + key.length, family: "provider-key" },
      ]);
    }
    expect(secretsIn(`ta${key}`)).toEqual([]);
  });

  test.each([
    ["jwt", "got @@.", madeUpJwt()],
    ["provider-key", "https://hooks.slack.com/services/@@", `T01/B02/${value}`],
    ["private-key", "key:\n@@\nnext", madeUpPem()],
    ["private-key", "@@", madeUpPem("OPENSSH ").replaceAll("\n", "\r\n")],
    ["private-key", "@@", madeUpPem("").replaceAll("\n", " ")],
    [
      "private-key",
      "@@",
      madeUpPem().replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n"),
    ],
    ["private-key", "@@\n\n(output was cut)", madeUpPem().slice(0, 130)],
    ["private-key", "@@", madeUpPem().slice(0, 105)],
    ["private-key", "@@\nnext", madeUpPem().slice(70)],
    ["connection-string", "postgres://app:@@@db.example:5432/app", weak],
    ["connection-string", "redis://:@@@cache.example", `p@${weak}/x`],
    ["authorization", "Authorization: Bearer @@\r\nHost: a.example", value],
    ["authorization", "curl -H 'authorization: Basic @@' a.example", btoa(`bob:${weak}`)],
    ["authorization", '{"Proxy-Authorization": "@@"}', value],
    ["authorization", 'Authorization: Digest username="bob", response="@@"', value],
    ["cookie", "Cookie: lang=en; sid=@@", value],
    ["cookie", "Set-Cookie: sid=@@; Domain=team.example; HttpOnly", value],
    ["field", '{"user": "bob", "password": "@@", "n": 1}', `a\\"${weak}\\\\`],
    ["field", '{"client_secret":"@@"}', value],
    ["field", "db:\n  password: @@\n  port: 1", word],
    ["field", "password: |\n  @@\nport: 1", weak],
    ["field", "passphrase: '@@'", "correct horse battery staple"],
    ["field", "A=1\nDB_PASSWORD=@@\nB=2", `${weak}#&;!`],
    ["field", "\uFEFFexport API_KEY=@@ # live\r\nB=2", value],
    ["field", "DB_PASSWORD=@@", word],
    ["field", "DB_PASSWORD=@@", `(${word}`],
    ["field", 'STRIPE_KEY="@@"', value],
    ["field", "[default]\naws_secret_access_key = @@\n", `${value}/+${value}`],
    ["field", "GET /a?access_token=@@&page=2", value],
    ["field", "Server=db;Password=@@;Pooling=true", weak],
    ["field", "A=1\nDB_PASSWORD=@@\n", "correct horse battery"],
    ["field", '{"password": @@}', "84736251"],
    ["field", '{"password":\r\n    "@@"}', weak],
    ["field", '{"api_keys": [\n "<none>",\n "@@"]}', value],
    ["field", '{"SecretString":"@@"}', weak],
    ["field", '{"name":"DB_PASSWORD","value":"@@"}', word],
    ["field", '{"Name": "/db/password",\n "Type": "SecureString",\n "Value": "@@"}', word],
    ["field", "- name: DB_PASSWORD\n  value: @@\n", word],
    ["field", "password: @@", "Xk29(fjq0Lm"],
    ["field", "password: @@", "Xk29[fj]q0Lm"],
    ["field", "db:\n  password: @@\n", "Sunshine"],
    ["field", '{"password":"@@"}', "a{{k29fjq0Lm"],
    ["field", '{"password":"@@"}', "a#{k29fjq0Lm"],
    ["field", "Server=db;User Id=sa;Password=@@;", "Sunshine"],
    ["field", "Pwd=@@;Server=db", "blue sky"],
    ["connection-string", "postgres://app:@@@db.example/x", "1234#Xk29"],
    ["connection-string", "postgres://app:@@@db.example/x", "1234/Xk29"],
    ["field", "mysql --password=@@ app", word],
    ["field", "mysqldump -u root -p@@ app", word],
    ["field", "mysql -h db.example -p'@@' app", weak],
    ["field", "sshpass -p @@ ssh a.example", weak],
    ["field", "curl -s -u bob:@@ https://a.example", word],
    ["field", 'curl --user "bob:@@" https://a.example', weak],
    ["field", "login --password @@ --verbose", weak],
    ["field", 'deploy --api-key "@@"', value],
    ["field", "<server>\n  <password>@@</password>\n</server>", word],
    ["field", '<add key="ApiKey" value="@@" />', value],
    ["field", "CREATE USER app WITH PASSWORD '@@';", word],
    ["field", "machine a.example login bob password @@\n", value],
    ["field", "ENV STRIPE_SECRET @@\n", value],
    ["field", "docker run -e PGPASSWORD=@@ app", word],
  ])("finds the %s in %j, also inside JSON strings", (family, template, secret) => {
    const text = template.replace("@@", () => secret);
    const start = template.indexOf("@@");
    expect(findSecrets(text)).toEqual([{ start, end: start + secret.length, family }]);
    expect(secretsIn(JSON.stringify({ text }))).toEqual([escaped(secret)]);
    expect(secretsIn(JSON.stringify(JSON.stringify({ text })))).toEqual([escaped(escaped(secret))]);
    expect(findSecrets(masked(text))).toEqual([]);
  });

  test("a key written as a list of lines is masked line by line", () => {
    const lines = madeUpPem().split("\n");
    expect(secretsIn(JSON.stringify([...lines, "next"], null, 1))).toEqual(lines);
  });

  test("finds a secret at every place around the edge of a chunk", () => {
    for (let start = 16_376; start < 16_390; start++) {
      const padding = "…".repeat(start);
      expect([secretsIn(`${padding}hf_${value}${value}`), secretsIn(`${padding}pwd=${value}`)]).toEqual([
        [`hf_${value}${value}`],
        [value],
      ]);
    }
  });

  test("finds the same wherever a secret or a handle starts, and however the text ends", () => {
    const pem = madeUpPem();
    const cases = [
      [`Password=${weak}`, [weak]],
      [`"api_key",\n value: "${value}"`, []],
      [`name: API_KEY\nvalue: ${value}`, [value]],
      [`password ${value}`, [value]],
      [`redis://app:${weak}@db`, [weak]],
      [pem, [pem]],
      [HANDLE, []],
    ];
    for (let start = 0; start < 34; start++) {
      for (const [text, secrets] of cases) expect(secretsIn("\n".repeat(start) + text)).toEqual(secrets);
    }
  });

  test("a secret beside a handle is found without the handle", () => {
    expect(secretsIn(`{"password": "${value}${HANDLE}${weak}"}`)).toEqual([value, weak]);
  });
});

test.each([
  "password: string",
  "mysql -u root -p app",
  "mysql -p$DB_PASSWORD app; mkdir -pv out",
  "docker run --name mysql -p3306:3306 mysql",
  "curl -u user:password https://a.example",
  "  --password PASSWORD  The password to use",
  "login --password --port 2222",
  "reset the password 3 times, then the token 2024-01-05T10:00:00Z expires",
  `<password>\${env.PASSWORD}</password> <token>word</token>`,
  '<input name="password" value="">',
  "  password: string;",
  "  password: SecretStr",
  "function keyOf(secret: string): string {",
  "token = getToken()",
  "TOKEN=getToken()",
  "max_tokens: 100",
  "  password: String",
  "const secret = this.#secretOf(written);",
  "  password: base64(raw)",
  '{"max_tokens": 4096, "token": 50256, "secrets": ["payments"], "keys": ["a1b2c3d4e5"]}',
  '{"name":"PAGE_TOKEN","value":"a1b2c3d4e5"}',
  "postgres://db.example:5432/app?user=bob@team.example",
  "https://a.example:8443/users/bob@team.example",
  `{"nextPageToken": "${value}"}`,
  `API_KEY=\${API_KEY}`,
  "PASSWORD=$DB_PASSWORD",
  "API_KEY=your-api-key-here",
  "API_KEY=\nNEXT=1",
  "password: {{ vault_password }}",
  '{"password": null, "token": "identifier", "secret": "********"}',
  '{"password": "Enter your password"}',
  "connect(password=password, api_key=self.api_key)",
  "apiKey: process.env.OPENAI_API_KEY,",
  'log("password: " + shown + " ok")',
  'type = hidden ? "password" : "text"',
  'credentials: "same-origin"',
  "Authorization: Bearer <token>",
  "PWD=/srv/app1",
  "postgres://user:password@localhost/app",
  "http://localhost:3000/@vite/client",
  `commit ${"3f9a".repeat(10)} id 123e4567-e89b-12d3-a456-426614174000`,
  "sk-learn-compatible-estimator-api",
  `pem.startsWith("${pemMarker("BEGIN")}") && pem.endsWith("${pemMarker("END")}")`,
  `${HANDLE} token=${HANDLE.replace("SECRET", "CREDENTIAL")} Bearer ${HANDLE.replace("SECRET", "PII")}`,
])("leaves %j alone", (text) => {
  expect(secretsIn(text)).toEqual([]);
  expect(secretsIn(JSON.stringify({ text }))).toEqual([]);
});

test("judges object keys, and members by key and value", () => {
  const secret = [
    "password",
    "apiKey",
    "webhookSigningKey",
    "hmac_key",
    "STRIPE_KEY",
    "X-API-Key",
    "DB_PASS",
    "refresh_token",
    "Authorization",
    "SECRET_KEY_BASE",
  ];
  const plain = [
    "max_tokens",
    "nextPageToken",
    "key",
    "author",
    "tokenType",
    "hasPassword",
    "publicKey",
    "rowKey",
    "bypass",
  ];
  expect([...secret, ...plain].filter((key) => isSecretField(key, value))).toEqual(secret);
  expect([isSecretField("token", value), isSecretField("token", "ETH")]).toEqual([true, false]);
});

describe("ids, cursors and labels", () => {
  const forms = (name, text) => [
    JSON.stringify({ [name]: text }),
    JSON.stringify(JSON.stringify({ [name]: text })),
    JSON.stringify({ [name]: text }).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
    ),
    `${name}: "${text}"\n`,
  ];
  const verdicts = (name, text) => [
    isSecretField(name, text),
    ...forms(name, text).map((form) => secretsIn(form).length > 0),
  ];
  const names = (list) => list.split(" ").map((name) => [name, value]);
  const under = (name, list) => list.split(";").map((text) => [name, text]);

  test.each([
    ...names(
      "$skiptoken $deltatoken resumptionToken nextForwardToken NextShardToken scroll_token StartingToken",
    ),
    ...names("ClientToken IdempotencyToken ChangeToken lockToken confirmation_token"),
    ...names("cart_token booking_token departure_token checkoutToken quote_token sellToken"),
    ...under("token", `0x${"a1B2".repeat(10)};eip155:1:0x${"a1B2".repeat(10)};0x2a41::coin::USDC`),
    ...under("password", "Contraseña;contraseña;Passwort;Hasło;Nueva contraseña;Mật khẩu;Wachtwoord:"),
    ...under(
      "password",
      "Пароль;密码;パスワード;비밀번호;كلمة المرور;पासवर्ड;รหัสผ่าน;Κωδικός πρόσβασης;პაროლი",
    ),
    ["forgotPassword", "¿Olvidaste?"],
    ["apiKey", "API-Schlüssel"],
    ...under("password", "/reset-password;/api/v2/users/:id/password;#/account/newPassword;/users/{id}/"),
    ...under(
      "registry-auth-token",
      "5.0.2;^5.0.1;>=1.2.3 <2;1.x || ^2.0.0-beta.12;workspace:*;npm:other@1.0.0",
    ),
    ["@inquirer/password", "~4.0.21"],
  ])("passes %s: %s", (name, text) => {
    expect(verdicts(name, text)).not.toContain(true);
  });

  test.each([
    ...names("access_token page_access_token next_refresh_token id_token token acme_token client_token"),
    ...names("BOOKING_TOKEN email_confirmation_token password_change_token resetPassword"),
    ...under("token", `0x${"a1B2".repeat(16)};/${value}`),
    ...under("password", "Sunshine;Müller;Contraseña1;Пароль2024;MiContraseña;meinpasswort;Senha!"),
    ...under("password", `12.11.1990;3.14;/${weak};^${weak};0x${"a1B2".repeat(10)}`),
    ["confirmPassword", "Sunshine"],
  ])("masks %s: %s", (name, text) => {
    expect(verdicts(name, text)).not.toContain(false);
  });

  test("a next link keeps its cursor, however it is written, and loses its credential", () => {
    for (const name of ["&$skiptoken", "&%24skiptoken", "\\u0026pageToken", "&amp;resumptionToken"]) {
      for (const cursor of [madeUp(40, name), madeUpJwt()])
        expect(secretsIn(`https://a.example/v1?top=5${name}=${cursor}&access_token=${value}`)).toEqual([
          value,
        ]);
    }
  });
});

describe("properties", () => {
  const fragments = [
    ...["password", "API_KEY", "token", "Cookie: a=", "Authorization: Bearer ", "db://u:", "@h", "sk-"],
    ...["--password ", "<password>", "</", " value=", "mysql -p", "curl -u a:", "PASSWORD "],
    ...["=", ": ", '"', "'", "\\", "\n", "\r\n", " ", "|", ";", "{", "é", "😀"],
    ...[value, weak, HANDLE, madeUpJwt(), madeUpPem(), pemMarker("BEGIN"), pemMarker("END")],
  ];
  const texts = fc
    .array(fc.constantFrom(...fragments), { maxLength: 14, size: "max" })
    .map((parts) => parts.join(""));

  test("spans are sorted, apart, inside the text and outside handles", () => {
    const holds = (text) => {
      let last = 0;
      for (const { start, end } of findSecrets(text)) {
        expect(last <= start && start < end && end <= text.length).toBe(true);
        last = end;
      }
      expect(masked(text).split(HANDLE).length).toBe(text.split(HANDLE).length + findSecrets(text).length);
    };
    fc.assert(fc.property(texts, holds), SEEDED);
  });

  test("masked JSON is still JSON with the same members", () => {
    const examples = ["password=", 'password"=', 'password: "\\', "password='abc"].map((text) => [
      text,
      "",
      0,
    ]);
    const holds = (text, password, indent) => {
      const object = { text, password, list: [text, 1] };
      expect(Object.keys(JSON.parse(masked(JSON.stringify(object, null, indent))))).toEqual(
        Object.keys(object),
      );
    };
    fc.assert(fc.property(texts, texts, fc.nat(2), holds), { ...SEEDED, numRuns: 3000, examples });
  });

  test("a generated value under a secret name is found", () => {
    const forms = fc.constantFrom(
      "API_KEY=@",
      '{"token":"@"}',
      "secret: @",
      "password = '@'",
      "?auth_token=@&a=1",
    );
    const holds = (form, length, seed) => {
      const secret = madeUp(length, seed);
      expect(secretsIn(form.replace("@", secret))).toEqual([secret]);
    };
    fc.assert(fc.property(forms, fc.integer({ min: 20, max: 80 }), fc.nat(), holds), SEEDED);
  });
});
