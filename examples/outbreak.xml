<?xml version="1.0" encoding="UTF-8"?>
<!-- One pupil brings an infection into a school of 200. Rates are per day. -->
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="outbreak" substanceUnits="item" extentUnits="item">
    <listOfCompartments>
      <compartment id="school" size="1" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="healthy" compartment="school" initialAmount="199"
               hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="ill" compartment="school" initialAmount="1"
               hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
      <species id="immune" compartment="school" initialAmount="0"
               hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfParameters>
      <parameter id="contact" value="0.003" constant="true"/>
      <parameter id="healing" value="0.2" constant="true"/>
    </listOfParameters>
    <listOfReactions>
      <reaction id="infection" reversible="false">
        <listOfReactants>
          <speciesReference species="healthy" stoichiometry="1" constant="true"/>
          <speciesReference species="ill" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="ill" stoichiometry="2" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>contact</ci><ci>healthy</ci><ci>ill</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="recovery" reversible="false">
        <listOfReactants>
          <speciesReference species="ill" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="immune" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply><times/><ci>healing</ci><ci>ill</ci></apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
