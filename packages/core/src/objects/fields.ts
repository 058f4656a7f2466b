import { isJsonObject, type Json } from '../json.ts';

interface Scalars {
  string: string;
  boolean: boolean;
  int32: number;
  int64: number | bigint;
  /** RFC 3339. Go writes a zero time as null. */
  time: string | null;
  stringMap: Readonly<Record<string, string>>;
  /** Any value: what it holds is not described. */
  json: Json;
}

/** Describes a JSON value: a scalar's name, a list as `[item]`, or some of an object's fields. All are optional. */
export type Fields = keyof Scalars | readonly [Fields] | { readonly [field: string]: Fields };

/** The descriptions that agree with a client-node model. Under `satisfies`, a wrong name or type does not compile. */
export type FieldsOf<Model> = Model extends Date
  ? 'time' | 'string'
  : Model extends string
    ? 'string'
    : Model extends boolean
      ? 'boolean'
      : Model extends number
        ? 'int32' | 'int64'
        : Model extends readonly (infer Item)[]
          ? readonly [FieldsOf<Item>]
          : string extends keyof Model
            ? 'stringMap' | 'json'
            : 'json' | { readonly [Field in keyof Model]?: FieldsOf<NonNullable<Model[Field]>> };

/** The type of a described value. Its lists are not `readonly`, so that it is still assignable to Json. */
export type Described<F> = F extends keyof Scalars
  ? Scalars[F]
  : F extends readonly [infer Item]
    ? Described<Item>[]
    : { readonly [Field in keyof F]?: Described<F[Field]> };

const isScalar: Readonly<Record<keyof Scalars, (value: Json | undefined) => boolean>> = {
  string: (value) => typeof value === 'string',
  boolean: (value) => typeof value === 'boolean',
  int32: (value) => typeof value === 'number',
  int64: (value) => typeof value === 'number' || typeof value === 'bigint',
  time: (value) => typeof value === 'string' || value === null,
  stringMap: (value) => isJsonObject(value) && Object.values(value).every((item) => matches('string', item)),
  json: () => true,
};

const isList = (fields: Fields): fields is readonly [Fields] => Array.isArray(fields);

/** Whether each described field is absent or has its type. It runs on every watch event, so it copies nothing. */
export function matches(fields: Fields, value: Json | undefined): boolean {
  if (value === undefined) return true;
  if (typeof fields === 'string') return isScalar[fields](value);
  if (isList(fields)) return Array.isArray(value) && value.every((item) => matches(fields[0], item));
  if (!isJsonObject(value)) return false;
  for (const name in fields) if (!matches(fields[name] ?? {}, value[name])) return false;
  return true;
}

/** The value if it matches, or else a copy in which whatever has the wrong type is absent. */
export function wellTyped<F extends Fields>(fields: F, value: Json | undefined): Described<F> | undefined;
export function wellTyped(fields: Fields, value: Json | undefined): unknown {
  if (matches(fields, value)) return value;
  if (isList(fields) && Array.isArray(value))
    return value.map((item) => wellTyped(fields[0], item)).filter((item) => item !== undefined);
  if (isList(fields) || !isJsonObject(value)) return undefined;
  if (typeof fields === 'string' && fields !== 'stringMap') return undefined;
  const entries = Object.entries(value).map(([name, item]): [string, unknown] => {
    const described = fields === 'stringMap' ? 'string' : Object.hasOwn(fields, name) && fields[name];
    return [name, described ? wellTyped(described, item) : item];
  });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}
