import type { JsonObject } from '@belay/core';

/** A compiled JSONPath template or jq filter. */
export interface Extractor {
  /** The text of an output parameter. Rejects with `EvaluationFailed`. */
  extract(object: JsonObject): Promise<string>;
}
