/** What one YAML or JSON text may cost. Past these, it is refused before the work is done. */
export const limits = {
  /** Of a file or a manifest. */
  bytes: 8 * 1024 * 1024,
  /** Maps and lists inside each other. */
  depth: 200,
  /** Values and characters that aliases may add to a text when they are expanded. */
  aliasedValues: 500_000,
  aliasedCharacters: 32 * 1024 * 1024,
} as const;
