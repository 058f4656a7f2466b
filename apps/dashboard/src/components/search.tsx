import type { VNode } from 'preact';

interface SearchProps {
  readonly label: string;
  readonly value: string;
  readonly onChange: (value: string) => void;
}

/** A filter that applies as it is typed. */
export function Search({ label, value, onChange }: SearchProps): VNode {
  return (
    <input
      type="search"
      value={value}
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}

/** Whether any of the texts contains what was typed, in any case. */
export function matches(typed: string, ...texts: readonly (string | undefined)[]): boolean {
  const part = typed.trim().toLowerCase();
  return texts.some((text) => text?.toLowerCase().includes(part));
}
