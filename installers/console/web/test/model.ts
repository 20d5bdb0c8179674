import assert from "node:assert/strict";
import { test } from "node:test";
import { decodeText } from "../src/model/base64";
import { causesOf, faultsOf, locate } from "../src/model/faults";
import { label, parseSpan, shellWord, span } from "../src/model/format";
import { equal, type JsonObject, parseJson, toJson, withKey } from "../src/model/json";
import { merge } from "../src/model/merge";
import type { Schema } from "../src/model/schema";
import { hidden, mask, secrecyOf } from "../src/model/secrets";
import { fromYaml, toYaml } from "../src/model/yaml";

test("any value survives JSON and YAML", () => {
  const texts = [
    "no",
    "0o7",
    "010",
    "1e3",
    "1_000",
    "~",
    "",
    " a ",
    "a\r\nb\n\n",
    "<<",
    "2026-01-02",
    "12:30",
    "# x",
    "\u2028",
    "9007199254740993",
  ];
  const odd = parseJson<JsonObject>('{"__proto__":{"a":1},"constructor":-9007199254740993,"<<":{"b":0.5},"c":[null,true,{},[]]}');
  const value = { ...odd, texts, keys: Object.fromEntries(texts.map((text) => [text, 1])) };
  assert.equal(odd.constructor, -9007199254740993n);
  assert.deepEqual(parseJson(toJson(value)), value);
  assert.deepEqual(fromYaml(toYaml(value)), value);
  assert.deepEqual(Object.keys(withKey({}, "__proto__", 1)), ["__proto__"]);
  assert.ok(!equal({ toString: 1 } as JsonObject, {}));
});

test("YAML reads the same however it was saved, and its faults are named", () => {
  assert.deepEqual(fromYaml("\uFEFF---\r\na: 1  \r\n\r\nb: x\r\n"), { a: 1, b: "x" });
  assert.throws(() => fromYaml("a: 1\na: 2"), /unique at line 2/);
  assert.throws(() => fromYaml("a: 1\n---\nb: 2"), /more than one document/);
  assert.throws(() => fromYaml("a: .inf"), /a is not a finite number/);
  assert.throws(() => fromYaml("a: &x {b: *x}"), /holds itself/);
});

test("a merge keeps both sides' changes, and mine where they clash", () => {
  const base = { kept: 1, mine: 1, theirs: 1, dropped: 1, deep: { both: 1, list: [1] } };
  const mine = { kept: 1, mine: 2, theirs: 1, deep: { both: 2, list: [1] } };
  const theirs = { kept: 1, mine: 1, theirs: 3, dropped: 1, added: 3, deep: { both: 3, list: [1, 3] } };
  assert.deepEqual(merge(base, mine, theirs), {
    value: { kept: 1, mine: 2, theirs: 3, added: 3, deep: { both: 2, list: [1, 3] } },
    clashes: [["deep", "both"]],
  });
  assert.deepEqual(merge({ a: { b: 1 } }, {}, { a: { b: 2 } }), { value: {}, clashes: [["a"]] });
});

test("a fault is placed as deep as the object goes", () => {
  const object = { metadata: {}, data: { a: "", "a.b": "" }, spec: { ports: [{}] } };
  const schema: Schema = { properties: { spec: { properties: { tls: {}, ports: { items: { properties: { name: {} } } } } } } };
  for (const [field, path] of Object.entries({
    "data[a.b]": ["data", "a.b"],
    "data.a.b": ["data", "a.b"],
    "data.ab": ["data"],
    "spec.ports[0].name": ["spec", "ports", 0, "name"],
    "spec.ports[7]": ["spec", "ports"],
    "spec.tls.key": ["spec", "tls"],
    "metadata.name": ["metadata", "name"],
    "<nil>": [],
  })) {
    assert.deepEqual(locate(field, object, schema), path, field);
  }
});

test("a refusal finds its field, and quotes no secret", () => {
  const object = { metadata: { name: "a", namespace: "b" }, spec: { psk: 'x": y', ssid: "z", mut: 1 } };
  const faults = (code: number, reason: string, message: string, ...causes: [string, string][]) => {
    const found = causesOf({ code, reason, message, causes: causes.map(([field, message]) => ({ field, message })) });
    return faultsOf(found, object, {}, secrecyOf({ id: "radios" }, {})).map(({ path, message }) => `${path.join(".")} ${message}`);
  };
  assert.deepEqual(faults(409, "AlreadyExists", "taken"), ["metadata.name taken"]);
  assert.deepEqual(faults(404, "NotFound", 'namespaces "b" not found'), ['metadata.namespace namespaces "b" not found']);
  assert.deepEqual(faults(400, "BadRequest", 'strict decoding error: unknown field "spec.mut"'), ["spec.mut This kind has no such field."]);
  assert.deepEqual(faults(409, "Conflict", "on trial", ["", "a-set"]), []);
  assert.deepEqual(
    faults(
      422,
      "Invalid",
      "",
      ["spec.psk", 'Invalid value: "x\\": y": spec.psk in body is short'],
      ["spec.ssid", 'Invalid value: "z": is short'],
      ["<nil>", "Invalid value: null: some validation rules were not checked"],
    ),
    ["spec.psk Invalid value: is short", 'spec.ssid Invalid value: "z": is short'],
  );
});

test("secrets are known by kind, by schema and by name", () => {
  const object = { metadata: { name: "a" }, spec: { pin: "1", wifiPassword: "2", ssid: "3", useToken: true } };
  const spec: Schema = { properties: { pin: { type: "string", format: "password" }, useToken: { type: "boolean" } } };
  const masked = (schema: Schema) => mask(object, secrecyOf({ id: "radios.example.com" }, schema));
  assert.deepEqual(masked({ properties: { spec } }), { ...object, spec: { ...object.spec, pin: hidden, wifiPassword: hidden } });
  assert.deepEqual(masked({ "x-outrigger-encrypted": true }), {
    metadata: { name: "a" },
    spec: { pin: hidden, wifiPassword: hidden, ssid: hidden, useToken: hidden },
  });
  assert.deepEqual(["w7w=", "/w==", "AA=="].map(decodeText), ["ü", undefined, undefined]);
});

test("names and spans are worded for people", () => {
  assert.deepEqual(["mtu", "hardwareAddress", "clusterIPs", "podCIDR", "TLSConfig"].map(label), [
    "MTU",
    "Hardware address",
    "Cluster IPs",
    "Pod CIDR",
    "TLS config",
  ]);
  assert.deepEqual([-3, 59, 60, 7199, 7200, 172800].map(span), ["0s", "59s", "1m", "119m", "2h", "2d"]);
  assert.deepEqual(["5m3s", "2d1h", "<unknown>"].map(parseSpan), [303, 176400, undefined]);
  assert.equal(shellWord("it's $(x)"), `'it'\\''s $(x)'`);
});
