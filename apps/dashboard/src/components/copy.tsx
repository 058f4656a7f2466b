import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

export function CopyButton({ text, disabled }: { text: string; disabled?: boolean }): VNode {
  const [result, setResult] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setResult(undefined), 2000);
    return () => clearTimeout(timer);
  }, [result]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setResult('Copied');
    } catch {
      // A page in plain HTTP has no clipboard, unless it is on loopback.
      setResult('Select it to copy it');
    }
  };
  return (
    <button type="button" disabled={disabled} aria-live="polite" onClick={() => void copy()}>
      {result ?? 'Copy'}
    </button>
  );
}
