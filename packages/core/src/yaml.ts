import { Composer, Lexer, LineCounter, Parser, type CST, type YAMLError } from 'yaml';
import { BelayError, type Position } from './error.ts';
import type { Json } from './json.ts';
import { limits } from './limits.ts';
import type { FieldPath } from './problem.ts';
import { tooLarge } from './text-file.ts';
import { positionIn } from './yaml-position.ts';
import { tooDeep, ValueReader, type RepeatedKey } from './yaml-value.ts';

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

/**
 * The documents of a YAML or JSON text as kubectl reads them, without the empty ones. Errors carry a
 * position and never quote the text, which may hold secrets.
 */
export function parseYaml(source: string): YamlDocument[] {
  if (source.length > limits.bytes) throw tooLarge();
  const text = source.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
  const lines = new LineCounter();
  const locate = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
  const reader = new ValueReader(locate);
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false });
  const documents: YamlDocument[] = [];
  for (const { contents, errors } of composer.compose(tokens(text, lines, locate))) {
    if (errors[0] !== undefined) throw syntaxError(errors[0], locate);
    const { value, repeatedKeys } = reader.document(contents);
    if (value === null || contents === null) continue;
    const layout = { text, root: contents, targets: reader.targets, locate };
    documents.push({ value, repeatedKeys, positionOf: (path, within) => positionIn(layout, path, within) });
  }
  return documents;
}

/** Feeds the parser by hand, to refuse deep nesting before anything recurses over it. */
function* tokens(
  text: string,
  lines: LineCounter,
  locate: (offset: number) => Position,
): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > limits.depth + 2) throw tooDeep(locate(parser.offset));
  }
  yield* parser.end();
}

const remedies: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put quotes around a value that holds ": ".',
};

function syntaxError(error: YAMLError, locate: (offset: number) => Position): BelayError {
  const [reason = ''] = error.message.split(/: |\n/, 1);
  return new BelayError(
    'InvalidYaml',
    `broken YAML: ${reason.replace(/^[A-Z](?=[a-z])/, (c) => c.toLowerCase())}`,
    {
      position: locate(error.pos[0]),
      remedy: remedies[error.code],
    },
  );
}
