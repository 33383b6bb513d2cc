// DEMO SIGN-IN. Anyone can be any customer, since the cookie is only a name.
// Replace this file and app/sign-in.tsx with your real sign-in. The rest needs only `currentUser`.
import { cookies } from "next/headers";

export type Customer = { id: string; name: string };

export const CUSTOMERS: Customer[] = [
  { id: "customer-a", name: "Customer A" },
  { id: "customer-b", name: "Customer B" },
];
const COOKIE = "demo-customer";

export async function currentUser(): Promise<Customer | undefined> {
  const id = (await cookies()).get(COOKIE)?.value;
  return CUSTOMERS.find((customer) => customer.id === id);
}

export async function signIn(form: FormData) {
  "use server";
  // With sameSite, another site's form cannot answer a request in the customer's name.
  (await cookies()).set(COOKIE, String(form.get("customer")), { httpOnly: true, sameSite: "lax" });
}

export async function signOut() {
  "use server";
  (await cookies()).delete(COOKIE);
}
