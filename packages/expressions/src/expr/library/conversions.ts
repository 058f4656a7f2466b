import { messageOf, parseJson, type Json } from '@belay/core';
import { fromBytes } from '../../bytes.ts';
import { excerpt, failure } from '../../errors.ts';
import { query } from '../../jsonpath/query.ts';
import { Duration } from '../../time/instant.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { toJson, toText } from '../print.ts';
import { fromJson, int64, isNumber, numeric, typeOf, type Value } from '../values.ts';

export const fromJsonText: Builtin = takes(1, decodedJson);
export const toBase64: Builtin = takes(1, (call) => Buffer.from(call.text(0)).toString('base64'));
export const fromBase64: Builtin = takes(1, (call) => fromBytes(base64At(call, 0).toString('latin1')));

export const conversions: Library = {
  type: takes(1, (call) => typeOf(call.value(0))),
  string: takes(1, (call) => toText(call.value(0), call.budget)),
  int: converting('an int', integerFrom),
  float: converting('a float', floatFrom),
  asInt: converting('an int', integerFrom),
  asFloat: converting('a float', floatFrom),
  toJSON: takes(1, (call) => toJson(call.value(0), call.budget, '  ')),
  toJson: takes(1, (call) => toJson(call.value(0), call.budget)),
  fromJSON: fromJsonText,
  jsonpath: takes(2, (call) => query(decodedJson(call), call.text(1), call.budget)),
  toBase64,
  fromBase64,
};

export function base64At(call: Call, index: number): Buffer {
  const text = call.text(index).replace(/[\r\n]/g, '');
  call.budget.spend(text.length / 8);
  if (text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text)) return Buffer.from(text, 'base64');
  throw failure(`${call.name}() was given a text that is not base64`);
}

export function integerFrom(given: Value): bigint | undefined {
  const value = given instanceof Duration ? given.nanoseconds : numeric(given);
  if (typeof value === 'bigint') return value;
  const whole = typeof value === 'number' && Number.isFinite(value) ? Math.trunc(value) : undefined;
  const digits = typeof value === 'string' && /^[+-]?\d{1,30}$/.test(value) ? value : undefined;
  const exact = whole ?? digits;
  return exact !== undefined && int64(BigInt(exact)) === BigInt(exact) ? BigInt(exact) : undefined;
}

export function floatFrom(value: Value): number | undefined {
  if (typeof value !== 'string') return isNumber(value) ? Number(value) : undefined;
  const text = value.replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

function converting(wanted: string, convert: (value: Value) => Value | undefined): Builtin {
  return takes(1, (call) => {
    const value = call.value(0);
    const converted = convert(value);
    if (converted !== undefined) return converted;
    throw failure(
      `${call.name}() cannot make ${wanted} of ${typeof value === 'string' ? excerpt(value) : typeOf(value)}`,
    );
  });
}

function decodedJson(call: Call): Value {
  const text = call.text(0);
  call.budget.spend(text.length / 8);
  let json: Json;
  try {
    json = parseJson(text);
  } catch (error) {
    throw failure(`${call.name}() was given a text that is not JSON: ${messageOf(error)}`);
  }
  return fromJson(json, 'floats');
}
