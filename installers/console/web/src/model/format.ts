const units = { y: 365 * 86400, d: 86400, h: 3600, m: 60, s: 1 } as const;

/** Words a span of seconds in its largest unit, as in 5m. */
export function span(seconds: number): string {
  const [unit, size] = Object.entries(units).find(([, size]) => seconds >= 2 * size || (size === 60 && seconds >= size)) ?? ["s", 1];
  return `${Math.max(0, Math.floor(seconds / size))}${unit}`;
}

/** Reads a span as the server's columns word it, such as 5m3s. */
export function parseSpan(text: string): number | undefined {
  if (!/^(\d+[ydhms])+$/.test(text)) return undefined;
  return [...text.matchAll(/(\d+)(.)/g)].reduce((sum, [, count, unit]) => sum + Number(count) * units[unit as keyof typeof units], 0);
}

export function minutesAndSeconds(seconds: number): string {
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function bytes(count: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  const value = count / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 10 ? 1 : 0)}\u00a0${["B", "KiB", "MiB", "GiB"][power]}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const acronyms = /^(api|ca|cidr|cpu|dhcp|dns|http|https|id|ip|mac|mtu|ntp|pid|psk|sha256|ssid|tcp|tls|ttl|udp|uid|uri|url|vlan)$/;

/** Turns a field's name into a label: hardwareAddress into "Hardware address", and mtu into "MTU". */
export function label(name: string): string {
  const words = name.replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})/g, "$1$3 $2$4").split(" ");
  const text = words
    .map((word) => (/^[A-Z]{2}/.test(word) ? word : word.toLowerCase().replace(acronyms, (found) => found.toUpperCase())))
    .join(" ");
  return capitalized(text);
}

/** Quotes a word, if need be, so that a shell takes it as it is. */
export function shellWord(word: string): string {
  return /^[\w./:@=+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
