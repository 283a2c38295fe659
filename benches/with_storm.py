"""Prints Storm's seconds for a model in sound mode, and the greatest initial value.

Arguments: the model, its constants and a property, which for JANI is a name. It is a process of its
own for its peak memory.
"""

import sys
import time

import stormpy

path, constants, query = sys.argv[1:]
start = time.process_time()
if path.endswith(".jani"):
    program, properties = stormpy.parse_jani_model(path)
    properties = [own for own in properties if own.get_name() == query]
    program, properties = stormpy.instantiate_constants(program, constants, properties)
else:
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    program = stormpy.instantiate_constants(program, constants)[0]
    properties = stormpy.parse_properties(query, program)
model = stormpy.build_model(program, properties)
result = stormpy.model_checking(model, properties[0], environment=stormpy.environments.sound())
print(time.process_time() - start, max(result.get_value(state) for state in model.initial_states))
