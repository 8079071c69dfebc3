// The types of keys.js, which the server writes from `JobRequest`.

export interface Control {
  card: string;
  position: number;
  label: string;
  example?: string;
  hint?: string;
  long?: boolean;
  file?: string;
  secret?: boolean;
}

export interface Key {
  type: string | string[];
  enum?: (string | boolean)[];
  "x-form"?: Control;
}

export const KEYS: Record<string, Key>;
