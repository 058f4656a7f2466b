export { abortable, onAbort, unlessAborted, type Signals } from './abort.ts';
export { setAlarm, sleep } from './alarm.ts';
export { backoff } from './backoff.ts';
export { KeyedSemaphore, mapConcurrently, Semaphore } from './concurrency.ts';
export { formatDuration, parseDuration } from './duration.ts';
export {
  BelayError,
  defectStackOf,
  messageOf,
  positionAt,
  systemCodeOf,
  type ErrorDetails,
  type Position,
} from './error.ts';
export { errorCodes, type ErrorCode } from './error-codes.ts';
export { entriesOf, isJsonObject, sameJson, type Json, type JsonObject } from './json.ts';
export { listAt, numberAt, objectAt, pairsAt, textAt, textsIn, valueAt } from './json.ts';
export { byCodePoint, goJson, parseJson, stringifyJson, tryParseJson } from './json-text.ts';
export { htmlEscaped, htmlUnescaped, jsonChildren } from './json-text.ts';
export { limits } from './limits.ts';
export { localZone } from './local-zone.ts';
export { didYouMean, nearestNames } from './nearest.ts';
export { wellTyped, type Described } from './objects/fields.ts';
export * from './objects/kinds.ts';
export * from './objects/label-selector.ts';
export { annotationOf, asKubeObject, isKubeObject, labelOf, metadataOf, statusOf } from './objects/object.ts';
export type { CommonStatus, KubeObject, ObjectMeta, StatusCondition } from './objects/object.ts';
export { overlay } from './overlay.ts';
export { Pauses } from './pauses.ts';
export {
  describeProblem,
  errorAt,
  formatPath,
  isError,
  problemFrom,
  problemsOf,
  warningAt,
  type FieldPath,
  type Problem,
} from './problem.ts';
export { RoundRobin } from './round-robin.ts';
export { Secrets } from './secrets.ts';
export { checkShape, withoutNulls } from './shape.ts';
export { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';
export { readAtMost, readBytes, readTextFile } from './text-file.ts';
export { hasUnknown, hasUnknownText, replaceUnknown, unknownValue } from './unknown.ts';
export { parseYaml, type YamlDocument } from './yaml/documents.ts';
export { quantityOf } from './objects/quantity.ts';
export { excerpt } from './excerpt.ts';
