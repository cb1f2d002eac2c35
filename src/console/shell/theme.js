// The colour scheme follows the system's setting, unless the user has chosen the opposite one.

const STORAGE_KEY = "theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(STORAGE_KEY) ?? "";
}

export function toggleTheme() {
  if (localStorage.getItem(STORAGE_KEY)) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, prefersDark.matches ? "light" : "dark");
  applyTheme();
}
