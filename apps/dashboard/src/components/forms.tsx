import type { TargetedEvent, VNode } from 'preact';
import type { Parameter } from '../api/schemas.ts';
import { fieldOf, initialValueOf, isFromConfigMap } from './parameters.ts';

export type FieldReader = (name: string) => string;

/** Makes a submit handler that keeps the page from reloading, and gives `handle` the form's fields. */
export function onSubmit(
  handle: (field: FieldReader) => void,
): (event: TargetedEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle((name) => {
      const value = data.get(name);
      return typeof value === 'string' ? value : '';
    });
  };
}

export function ParameterField({ parameter }: { parameter: Parameter }): VNode {
  const { name, description, enum: choices = [] } = parameter;
  const value = initialValueOf(parameter);
  const placeholder = isFromConfigMap(parameter) ? 'from a ConfigMap' : '';
  const common = { name: fieldOf(parameter), required: value === undefined && !placeholder };
  return (
    <label>
      {name}
      {choices.length > 0 ? (
        <select {...common}>
          {/* Without a blank option, the browser would choose the first one. */}
          {value === undefined && <option value="">{placeholder}</option>}
          {choices.map((choice) => (
            <option key={choice} value={choice} selected={choice === value}>
              {choice || '(empty)'}
            </option>
          ))}
        </select>
      ) : (
        // An input would drop line breaks.
        <textarea {...common} rows={1} defaultValue={value} spellcheck={false} placeholder={placeholder} />
      )}
      {description && <small>{description}</small>}
    </label>
  );
}
