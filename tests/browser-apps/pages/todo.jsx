import { mount } from "./react.jsx";

// As in TodoMVC: no form and no button adds a todo, and Delete shows only under the pointer.
const STYLE =
  "li button { display: none } li:hover button { display: inline } li input { opacity: 0; position: absolute; margin: 0 } li label { padding-left: 24px }";

function Page({ state: { todos }, set }) {
  function add({ key, target }) {
    if (key !== "Enter" || target.value === "") return;
    set("todos", [...todos, { title: target.value, done: false }]);
    target.value = "";
  }
  const toggle = (todo) =>
    set(
      "todos",
      todos.map((other) => (other === todo ? { ...todo, done: !todo.done } : other)),
    );
  const remove = (todo) =>
    confirm(`Delete ${todo.title}?`) &&
    set(
      "todos",
      todos.filter((other) => other !== todo),
    );
  return (
    <main>
      <style>{STYLE}</style>
      <input placeholder="What needs doing?" onKeyDown={add} />
      <ul>
        {todos.map((todo) => (
          <li key={todo.title}>
            <input id={todo.title} type="checkbox" checked={todo.done} onChange={() => toggle(todo)} />
            <label htmlFor={todo.title}>{todo.title}</label>
            <button type="button" onClick={() => remove(todo)}>
              Delete
            </button>
          </li>
        ))}
      </ul>
    </main>
  );
}

mount(Page, { todos: [] });
