/** Variables by name, with the values that they had. */
export type Readings = Map<string, string | undefined>;

let recording: Readings | undefined;

const read = (name: string): string | undefined => globalThis.process?.env[name];

/** The value of the first of these variables that is set and not blank. */
export function env(names: readonly string[]): string | undefined {
  for (const name of names) {
    const value = read(name);
    recording?.set(name, value);
    if (value?.trim()) return value.trim();
  }
  return undefined;
}

/** Does `work`, and adds to `readings` each variable that it looks at before it first waits. */
export function recordEnv<T>(readings: Readings, work: () => T): T {
  recording = readings;
  try {
    return work();
  } finally {
    recording = undefined;
  }
}

export function areCurrent(readings: Readings): boolean {
  for (const [name, value] of readings) if (read(name) !== value) return false;
  return true;
}
