// A dry run puts a placeholder wherever only the real run will have a value. It is a valid name, label and YAML text, so
// that the API server can check the rest of an object.

const prefixes = { name: 'zzq8', text: 'zzq9' } as const;
const anyUnknown = /zzq[89][a-z\d]{6}/g;
const unknownText = /zzq9[a-z\d]{6}/;

/** The same for the same seed. A `name` stands for new random letters and digits, and a `text` for anything. */
export function unknownValue(seed: string, kind: keyof typeof prefixes = 'text'): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < seed.length; index++)
    hash = Math.imul(hash ^ seed.charCodeAt(index), 0x01000193);
  return prefixes[kind] + (hash >>> 1).toString(36).padStart(6, '0');
}

export function hasUnknown(text: string): boolean {
  return text.search(anyUnknown) >= 0;
}

/** Whether it has a placeholder for anything, and so may be refused only because of that. */
export function hasUnknownText(text: string): boolean {
  return unknownText.test(text);
}

export function replaceUnknown(
  text: string,
  replace: (placeholder: string) => string = () => '(unknown)',
): string {
  return text.replace(anyUnknown, replace);
}
