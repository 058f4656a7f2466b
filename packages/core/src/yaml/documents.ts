// The `yaml` package refuses what kubectl takes and Argo's own examples use, such as a quoted value whose
// further lines are not indented. So the grammar is read here, and tested against kubectl.
import type { Position } from '../error.ts';
import type { Json } from '../json.ts';
import { limits } from '../limits.ts';
import type { FieldPath } from '../problem.ts';
import { tooLarge } from '../text-file.ts';
import { readBlock, strayText } from './block.ts';
import { positionIn } from './position.ts';
import { Source } from './source.ts';
import type { YamlNode } from './tree.ts';
import { ValueReader, type RepeatedKey } from './value.ts';

export interface YamlDocument {
  readonly value: Json;
  /** Keys written twice in one map. The last value stands; the caller decides how much that matters. */
  readonly repeatedKeys: readonly RepeatedKey[];
  /**
   * Where the field at `path` is written, or the nearest field around it. `within` is a place inside that
   * field's own text, and is followed when the text is a `|` block.
   */
  positionOf(path: FieldPath, within?: Position): Position;
}

const controlCharacter = /[^\t\n -\uFFFF]/;
const markerOrDirective = /(?:---|\.\.\.)(?=\s)|%(?:YAML|TAG) [^\n]*/y;

/**
 * The documents of a YAML or JSON text as kubectl reads them, without the empty ones. Errors carry a
 * position and never quote the text, which may hold secrets.
 */
export function parseYaml(written: string): YamlDocument[] {
  if (Buffer.byteLength(written) > limits.bytes) throw tooLarge();
  const text = written.replace(/\r\n?/g, '\n').replace(/(?<![^\n])\uFEFF/g, '');
  const source = new Source(text.endsWith('\n') ? text : `${text}\n`);
  const control = text.search(controlCharacter);
  if (control !== -1)
    throw source.error('a control character', 'Remove it, or write it as an escape.', control);

  const reader = new ValueReader(source);
  const documents: YamlDocument[] = [];
  for (const root of rootsIn(source)) {
    const { value, repeatedKeys } = reader.document(root);
    if (value === null) continue;
    const parsed = { source, root, targets: reader.targets };
    documents.push({ value, repeatedKeys, positionOf: (path, within) => positionIn(parsed, path, within) });
  }
  return documents;
}

function* rootsIn(source: Source): Generator<YamlNode> {
  // JSON may be indented with tabs from its first line on.
  for (source.skip(/^\s*\{/.test(source.text)); source.next !== undefined; source.skip()) {
    if (source.column === 0 && source.take(markerOrDirective) !== undefined) continue;
    const isJson = source.next === '{';
    yield readBlock(source, -1, 'dash');
    source.skip();
    // One JSON object may follow another with nothing between them.
    if (!source.endsDocument() && !(isJson && source.next === '{')) throw strayText(source);
  }
}
